version: 1
theme: color-blind
colors:
  accent: "#ff8800"
ascii: false
mouse: false
sideBySide: true
keys:
  sync: [s, f5]
  remove: []
  zoom: Z
contexts:
  "*prod*":
    confirm: true
    color: yellow
  "arn:*/prod-eu":
    readOnly: true
    color: red
commands:
  - name: k9s
    key: K
    run: [k9s, --context, "${context}", -n, "${namespace}"]
    writes: true
  - name: describe
    key: d
    run: [kubectl, describe, "${kind}.${group}/${name}", "--context=${context}", "-n=${namespace}"]
    output: true
