apiVersion: v1
kind: Secret
metadata:
  name: mailer-smtp
stringData:
  SMTP_PASSWORD: ENC[AES256_GCM,data:t63JMEdRe7sspta0PRPbeJs=,iv:5JGQfHsnQa4VTgj/3N5iU72MNo3SkLdML85MEkuy4tk=,tag:hnp1bg3VsyTOFjdzEKOcqA==,type:str]
sops:
  age:
    - enc: |
        -----BEGIN AGE ENCRYPTED FILE-----
        YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBZK3hxSUZmc1FHQkVUbUtS
        akhPNm1nSXJUVy85RlJhbWxaQStRUjkydlV3CnpGSFNnUm8vK0U3NG5xcFk0VFlV
        S1VQMGJNaTBjTE4vNU5GcGRmZFFIQzAKLS0tIDl5TVVIazN3ZGcyT0ExS0ZKWFF2
        eUd6b2xkMm85ZjJ4RWRtNW9RenNFT0kKDcA46RIfDuDtErQ8vTrdHTew0YAZQ2u8
        AAsVCGKqzTIjNtIL/4TWcFWnp7RVzSxR076WcejIhyuVqfRnFGCaGw==
        -----END AGE ENCRYPTED FILE-----
      recipient: age13lt89vaz2djyr3had6yqkz64jx9tssgpwd7s67pmvtvsxu2e0fnshl6nml
  encrypted_regex: ^(data|stringData)$
  lastmodified: "2026-12-31T06:15:34Z"
  mac: ENC[AES256_GCM,data:Nv262gyvjTseO6cRAOULCHMemCp4oZEoFAjzyRFV7oOigsMwBFOBBMWsf/cVG0c5hBZg2KskxSGzaaZ7tv5HIjSnbgbqofF9dbkFsao1xe4gqHoj0r+Sw/LhD8C7mSaQzRdVRpTAauDBHoH6gFdntpGWjIXQmBu3RoswEdEFuJs=,iv:OYSnhE605av7LPXjSO400fzfB+fBK8oiEOK+2xcKPEQ=,tag:vhJcH/7vfPvfdwtm/rqiiA==,type:str]
  version: 3.13.1
