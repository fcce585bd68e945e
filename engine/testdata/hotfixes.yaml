# Typical hotfixes of public charts and overlays, and the edit that a person would make for each.
#
# A change names an object and a path, with spaces between its steps. It has one of `value`, `append` and `replace`.
# `edit` is merged into the app's own values or kustomization, where `unchanged` stands for a list's old item.
# Where people differ, `or` has the other way.
apps:
  ingress-nginx: |
    controller:
      replicaCount: 2 # one in each zone
      admissionWebhooks:
        enabled: false
      ingressClassResource:
        enabled: false
      config:
        proxy-body-size: 8m
  ingress-nginx autoscaled: |
    controller:
      admissionWebhooks:
        enabled: false
      ingressClassResource:
        enabled: false
      autoscaling:
        enabled: true
  prometheus: |
    server:
      retention: 10d
      persistentVolume:
        enabled: false
    alertmanager:
      persistence:
        enabled: false
  redis: |
    auth:
      enabled: false
    replica:
      replicaCount: 1
  podinfo: |
    apiVersion: kustomize.config.k8s.io/v1beta1
    kind: Kustomization
    resources:
      - ../../bases/backend
      - ../../bases/frontend
      - ../../bases/cache
    configMapGenerator:
      - name: settings
        literals:
          - LOG_LEVEL=info
    patches:
      - patch: |
          apiVersion: apps/v1
          kind: Deployment
          metadata:
            name: frontend
          spec:
            template:
              spec:
                containers:
                  - name: frontend
                    envFrom:
                      - configMapRef:
                          name: settings

hotfixes:
  - name: more controllers
    app: ingress-nginx
    as: target
    changes: [{object: Deployment/RELEASE-ingress-nginx-controller, path: spec replicas, value: 4}]
    edit: {controller: {replicaCount: 4}}
  - name: a memory limit and a higher request
    app: ingress-nginx
    as: Application
    changes:
      - {object: Deployment/RELEASE-ingress-nginx-controller, path: container controller resources limits memory, value: 1Gi}
      - {object: Deployment/RELEASE-ingress-nginx-controller, path: container controller resources requests memory, value: 512Mi}
    edit: {controller: {resources: {limits: {memory: 1Gi}, requests: {memory: 512Mi}}}}
  - name: a tag and its digest
    app: ingress-nginx
    as: HelmRelease
    changes:
      - object: Deployment/RELEASE-ingress-nginx-controller
        path: container controller image
        value: registry.k8s.io/ingress-nginx/controller:v1.15.2@sha256:1111111111111111111111111111111111111111111111111111111111111111
    edit: {controller: {image: {tag: v1.15.2, digest: "sha256:1111111111111111111111111111111111111111111111111111111111111111"}}}
  - name: an image from a mirror, without the digest
    app: ingress-nginx
    as: target
    changes: [{object: Deployment/RELEASE-ingress-nginx-controller, path: container controller image, value: "mirror.example.com/ingress-nginx/controller:v1.15.0"}]
    edit: {controller: {image: {registry: mirror.example.com, tag: v1.15.0, digest: ""}}}
  - name: a new variable
    app: ingress-nginx
    as: HelmRelease
    changes: [{object: Deployment/RELEASE-ingress-nginx-controller, path: container controller env name=GOMAXPROCS value, value: "2"}]
    edit: {controller: {extraEnvs: [{name: GOMAXPROCS, value: "2"}]}}
  - name: a Service's annotation
    app: ingress-nginx
    as: Application
    changes: [{object: Service/RELEASE-ingress-nginx-controller, path: metadata annotations service.beta.kubernetes.io/aws-load-balancer-connection-idle-timeout, value: "300"}]
    edit: {controller: {service: {annotations: {service.beta.kubernetes.io/aws-load-balancer-connection-idle-timeout: "300"}}}}
  - name: the autoscaler's bounds
    app: ingress-nginx autoscaled
    as: HelmRelease
    changes:
      - {object: HorizontalPodAutoscaler/RELEASE-ingress-nginx-controller, path: spec minReplicas, value: 3}
      - {object: HorizontalPodAutoscaler/RELEASE-ingress-nginx-controller, path: spec maxReplicas, value: 20}
    edit: {controller: {autoscaling: {minReplicas: 3, maxReplicas: 20}}}
  - name: a ConfigMap's key changes, and one is new
    app: ingress-nginx
    as: Application
    changes:
      - {object: ConfigMap/RELEASE-ingress-nginx-controller, path: data proxy-body-size, value: 64m}
      - {object: ConfigMap/RELEASE-ingress-nginx-controller, path: data proxy-read-timeout, value: "120"}
    edit: {controller: {config: {proxy-body-size: 64m, proxy-read-timeout: "120"}}}

  - name: the server's memory limit
    app: prometheus
    as: HelmRelease
    changes: [{object: Deployment/RELEASE-prometheus-server, path: container prometheus-server resources limits memory, value: 4Gi}]
    edit: {server: {resources: {limits: {memory: 4Gi}}}}
  - name: a tag in place of the chart's version
    app: prometheus
    as: Application
    changes: [{object: Deployment/RELEASE-prometheus-server, path: container prometheus-server image, value: "quay.io/prometheus/prometheus:v3.5.0"}]
    edit: {server: {image: {tag: v3.5.0}}}
  - name: a subchart's replicas
    app: prometheus
    as: target
    changes: [{object: Deployment/RELEASE-kube-state-metrics, path: spec replicas, value: 2}]
    edit: {kube-state-metrics: {replicas: 2}}
  - name: a subchart's limit
    app: prometheus
    as: Application
    changes: [{object: DaemonSet/RELEASE-prometheus-node-exporter, path: container node-exporter resources limits memory, value: 128Mi}]
    edit: {prometheus-node-exporter: {resources: {limits: {memory: 128Mi}}}}
  - name: the server's first variable
    app: prometheus
    as: target
    changes: [{object: Deployment/RELEASE-prometheus-server, path: container prometheus-server env name=GOGC value, value: "50"}]
    edit: {server: {env: [{name: GOGC, value: "50"}]}}
  - name: a Pod's annotation
    app: prometheus
    as: HelmRelease
    changes: [{object: Deployment/RELEASE-prometheus-server, path: spec template metadata annotations cluster-autoscaler.kubernetes.io/safe-to-evict, value: "false"}]
    edit: {server: {podAnnotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}}}
  - name: a setting inside a ConfigMap's YAML
    app: prometheus
    as: target
    changes: [{object: ConfigMap/RELEASE-prometheus-server, path: data prometheus.yml, replace: ["scrape_interval: 1m", "scrape_interval: 2m"]}]
    edit: {server: {global: {scrape_interval: 2m}}}
  - name: a new flag
    app: prometheus
    as: HelmRelease
    changes: [{object: Deployment/RELEASE-prometheus-server, path: container prometheus-server args, append: --query.max-samples=1000000}]
    edit: {server: {extraArgs: {query.max-samples: "1000000"}}}
    or: {server: {extraFlags: [web.enable-lifecycle, query.max-samples=1000000]}}

  - name: more replicas
    app: redis
    as: HelmRelease
    changes: [{object: StatefulSet/RELEASE-redis-replicas, path: spec replicas, value: 2}]
    edit: {replica: {replicaCount: 2}}
  - name: a limit in place of a preset
    app: redis
    as: Application
    changes: [{object: StatefulSet/RELEASE-redis-master, path: container redis resources limits memory, value: 1Gi}]
    edit:
      master:
        resources:
          limits: {cpu: 150m, ephemeral-storage: 2Gi, memory: 1Gi}
          requests: {cpu: 100m, ephemeral-storage: 50Mi, memory: 128Mi}
  - name: a limit and a request in place of a preset
    app: redis
    as: HelmRelease
    changes:
      - {object: StatefulSet/RELEASE-redis-replicas, path: container redis resources limits cpu, value: "1"}
      - {object: StatefulSet/RELEASE-redis-replicas, path: container redis resources requests cpu, value: 500m}
    edit:
      replica:
        resources:
          limits: {cpu: "1", ephemeral-storage: 2Gi, memory: 192Mi}
          requests: {cpu: 500m, ephemeral-storage: 50Mi, memory: 128Mi}
  - name: the tag of one of two StatefulSets
    app: redis
    as: target
    changes: [{object: StatefulSet/RELEASE-redis-master, path: container redis image, value: "docker.io/bitnami/redis:8.2.2-debian-12-r0"}]
    edit: {image: {tag: 8.2.2-debian-12-r0}}
  - name: one more variable
    app: redis
    as: Application
    changes: [{object: StatefulSet/RELEASE-redis-master, path: container redis env name=REDIS_IO_THREADS value, value: "4"}]
    edit: {master: {extraEnvVars: [{name: REDIS_IO_THREADS, value: "4"}]}}
  - name: a line of a ConfigMap under a checksum
    app: redis
    as: HelmRelease
    changes: [{object: ConfigMap/RELEASE-redis-configuration, path: data redis.conf, replace: [appendonly yes, appendonly no]}]
    edit:
      commonConfiguration: |-
        # Enable AOF https://redis.io/topics/persistence#append-only-file
        appendonly no
        # Disable RDB persistence, AOF persistence already enabled.
        save ""
  - name: a new line in a ConfigMap under a checksum
    app: redis
    as: target
    changes: [{object: ConfigMap/RELEASE-redis-configuration, path: data master.conf, replace: ["master configuration:\n", "master configuration:\nmaxmemory 100mb\n"]}]
    edit: {master: {configuration: maxmemory 100mb}}

  - name: replicas that the base leaves open
    app: podinfo
    as: target
    changes: [{object: Deployment/cache, path: spec replicas, value: 2}]
    edit: {replicas: [{name: cache, count: 2}]}
  - name: a base's limit
    app: podinfo
    as: Application
    changes: [{object: Deployment/backend, path: container backend resources limits memory, value: 1Gi}]
    edit:
      patches:
        - unchanged
        - patch: {apiVersion: apps/v1, kind: Deployment, metadata: {name: backend}, spec: {template: {spec: {containers: [{name: backend, resources: {limits: {memory: 1Gi}}}]}}}}
  - name: a base's image
    app: podinfo
    as: target
    changes: [{object: Deployment/cache, path: container redis image, value: "docker.io/redis:8.8.1"}]
    edit: {images: [{name: docker.io/redis, newTag: 8.8.1}]}
  - name: a variable, where there is a patch
    app: podinfo
    as: Application
    changes: [{object: Deployment/frontend, path: container frontend env name=PODINFO_UI_COLOR value, value: red}]
    edit:
      patches:
        - patch:
            apiVersion: apps/v1
            kind: Deployment
            metadata: {name: frontend}
            spec: {template: {spec: {containers: [{name: frontend, envFrom: [{configMapRef: {name: settings}}], env: [{name: PODINFO_UI_COLOR, value: red}]}]}}}
  - name: a base's autoscaler
    app: podinfo
    as: target
    changes: [{object: HorizontalPodAutoscaler/backend, path: spec maxReplicas, value: 8}]
    edit:
      patches:
        - unchanged
        - patch: {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: backend}, spec: {maxReplicas: 8}}
  - name: a generated ConfigMap's key changes, and one is new
    app: podinfo
    as: Application
    changes:
      - {object: ConfigMap/settings-, path: data LOG_LEVEL, value: debug}
      - {object: ConfigMap/settings-, path: data TIMEOUT, value: 30s}
    edit: {configMapGenerator: [{name: settings, literals: [LOG_LEVEL=debug, TIMEOUT=30s]}]}
  - name: a file of a base's generated ConfigMap
    app: podinfo
    as: target
    changes: [{object: ConfigMap/redis-config-, path: data redis.conf, replace: [64mb, 96mb]}]
    # With a changed copy of the file in the overlay.
    edit: {configMapGenerator: [unchanged, {name: redis-config, behavior: merge, files: [redis.conf]}]}
