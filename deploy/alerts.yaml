# Prometheus alert rules for `reconsole run`. Every replica reports every app, so each rule folds the replicas into one alert.
groups:
- name: reconsole
  rules:
  - alert: ReconsoleDown
    expr: absent(reconsole_target_problems)
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: No reconsole runner is being scraped.
  - alert: ReconsoleStuck
    expr: max by (context, app_namespace, app) (reconsole_app_loop{loop="Stuck"}) == 1
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: The loop of {{ $labels.app }} has work that does not move.
  - alert: ReconsoleClusterDown
    expr: min by (context) (reconsole_cluster_down) == 1
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: No replica can use the cluster {{ $labels.context }}.
  - alert: ReconsolePhaseFailing
    expr: max by (context, app_namespace, app, phase, cause) (reconsole_phase_failing) == 1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: The {{ $labels.phase }} phase of {{ $labels.app }} fails with the cause {{ $labels.cause }}.
      description: "`reconsole status {{ $labels.app_namespace }}/{{ $labels.app }}` gives the error and its remedy."
  - alert: ReconsoleTargetUnreadable
    expr: max(reconsole_target_problems) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: A target's apps cannot be loaded; the runner's log says why.
  - alert: ReconsoleOutOfSync
    expr: |
      max by (context, app_namespace, app) (reconsole_app_sync{sync="OutOfSync"}) == 1
      and max by (context, app_namespace, app) (reconsole_app_auto_sync) == 1
      unless max by (context, app_namespace, app) (reconsole_app_paused) == 1
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: The app {{ $labels.app }} has auto-sync and stays out of sync.
  - alert: ReconsoleDegraded
    expr: max by (context, app_namespace, app) (reconsole_app_health{health="Degraded"}) == 1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: The app {{ $labels.app }} is degraded.
  - alert: ReconsoleWaiting
    expr: max by (context, app_namespace, app) (reconsole_app_waiting) == 1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Automatic writes to {{ $labels.app }} wait for a sync by hand, or for its source.
  - alert: ReconsoleFight
    expr: max by (context, app_namespace, app) (reconsole_fights) > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: Something changes a field of {{ $labels.app }} back as often as it is healed.
  - alert: ReconsolePauseOverdue
    expr: max by (context, app_namespace, app) (reconsole_overdue_pauses) > 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: A pause of {{ $labels.app }} has expired, and resuming would write.
