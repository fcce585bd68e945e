version: "2"
run:
  tests: true
linters:
  default: standard
  disable:
    - govet # .ci/run runs go vet itself
  enable:
    - bodyclose
    - depguard
    - errorlint
    - forbidigo
    - misspell
    - nolintlint
    - unconvert
  settings:
    forbidigo:
      forbid:
        - pattern: ^time\.(Now|Since|Until|After|AfterFunc|NewTimer|NewTicker|Sleep|Tick)$
          msg: a pure package is given the time as a value
    # These rules hold the direction of imports that docs/architecture.md describes.
    depguard:
      rules:
        console:
          list-mode: lax
          files: ["**/tui/**", "!$test"]
          deny:
            - {pkg: github.com/reconsole/reconsole/cli, desc: "the command line starts the console, not the reverse"}
        engine:
          list-mode: lax
          files: ["**/engine/**", "!$test"]
          deny:
            - {pkg: github.com/reconsole/reconsole/cli, desc: &engine "the engine knows nothing of its users"}
            - {pkg: github.com/reconsole/reconsole/tui, desc: *engine}
            - {pkg: github.com/reconsole/reconsole/keymap, desc: *engine}
            - {pkg: github.com/reconsole/reconsole/themes, desc: *engine}
        sources:
          list-mode: lax
          files: ["**/sources/**", "!$test"]
          deny:
            - {pkg: github.com/reconsole/reconsole/cli, desc: &sources "sources reach a cluster only through the interface sources.Cluster"}
            - {pkg: github.com/reconsole/reconsole/tui, desc: *sources}
            - {pkg: github.com/reconsole/reconsole/engine, desc: *sources}
            - {pkg: github.com/reconsole/reconsole/cluster, desc: *sources}
        cluster:
          list-mode: lax
          files: ["**/cluster/**", "!$test"]
          deny:
            - {pkg: github.com/reconsole/reconsole/cli, desc: &cluster "the cluster client knows nothing of apps or sources"}
            - {pkg: github.com/reconsole/reconsole/tui, desc: *cluster}
            - {pkg: github.com/reconsole/reconsole/engine, desc: *cluster}
            - {pkg: github.com/reconsole/reconsole/sources, desc: *cluster}
        drivers:
          list-mode: lax
          files: ["**/engine/internal/**", "!$test"]
          deny:
            - {pkg: github.com/reconsole/reconsole/engine$, desc: &drivers "only the facade knows the drivers"}
            - {pkg: github.com/reconsole/reconsole/engine/internal/native, desc: *drivers}
            - {pkg: github.com/reconsole/reconsole/engine/internal/external, desc: *drivers}
            - {pkg: github.com/reconsole/reconsole/engine/internal/helm$, desc: *drivers}
            - {pkg: github.com/reconsole/reconsole/engine/internal/unmanaged, desc: *drivers}
        below-loop:
          list-mode: lax
          files: ["**/engine/internal/**", "!**/engine/internal/{native,external,helm,unmanaged,remediate,actions,catalog,monitor,triage,changelog,commits,handover,declared,blame}/**", "!$test"]
          deny:
            - {pkg: github.com/reconsole/reconsole/engine/internal/reconcile, desc: &below-loop "the loop calls downwards; take values, or declare an interface"}
            - {pkg: github.com/reconsole/reconsole/engine/internal/catalog, desc: *below-loop}
            - {pkg: github.com/reconsole/reconsole/engine/internal/actions, desc: *below-loop}
            - {pkg: github.com/reconsole/reconsole/engine/internal/remediate, desc: *below-loop}
            - {pkg: github.com/reconsole/reconsole/engine/internal/monitor, desc: *below-loop}
        below-writes:
          list-mode: lax
          files: ["**/engine/internal/**", "!**/engine/internal/{native,external,helm,unmanaged,remediate,actions,catalog,monitor,triage,changelog,commits,handover,declared,blame,reconcile,access,usage,apply,store,inspect}/**", "!$test"]
          deny:
            - {pkg: github.com/reconsole/reconsole/engine/internal/apply, desc: &below-writes "reading, comparing and deciding never write"}
            - {pkg: github.com/reconsole/reconsole/engine/internal/store, desc: *below-writes}
            - {pkg: github.com/reconsole/reconsole/engine/internal/inspect, desc: *below-writes}
        values:
          list-mode: lax
          files: ["**/engine/internal/{api,argocd,await,backoff,definition,diagnose,diff,digest,fields,flux,foreign,health,ignore,kinds,lease,logmerge,mask,memo,record,remembered,workloads}/**", "!$test"]
          deny:
            - {pkg: github.com/reconsole/reconsole/engine/internal/clustercache, desc: &values "these packages are below the phases"}
            - {pkg: github.com/reconsole/reconsole/engine/internal/controllers, desc: *values}
            - {pkg: github.com/reconsole/reconsole/engine/internal/desired, desc: *values}
            - {pkg: github.com/reconsole/reconsole/engine/internal/observe, desc: *values}
            - {pkg: github.com/reconsole/reconsole/engine/internal/prune, desc: *values}
            - {pkg: github.com/reconsole/reconsole/engine/internal/compare, desc: *values}
            - {pkg: github.com/reconsole/reconsole/engine/internal/plan, desc: *values}
            - {pkg: github.com/reconsole/reconsole/engine/internal/policy, desc: *values}
            - {pkg: github.com/reconsole/reconsole/engine/internal/timeline, desc: *values}
        pure:
          list-mode: lax
          files: ["**/engine/internal/{prune,plan,policy,findings,blockers,changes,departure,logmerge}/**", "!$test"]
          deny:
            - {pkg: context, desc: &pure "a pure package has no lock, client or context"}
            - {pkg: sync, desc: *pure}
            - {pkg: k8s.io/client-go, desc: *pure}
            - {pkg: github.com/reconsole/reconsole/engine/internal/clustercache, desc: *pure}
            - {pkg: github.com/reconsole/reconsole/engine/internal/controllers, desc: *pure}
        render:
          list-mode: lax
          files: ["**/sources/internal/render/**", "!$test"]
          allow:
            - github.com/reconsole/reconsole/sources/internal/edit$
            - github.com/reconsole/reconsole/sources/internal/render
            - github.com/reconsole/reconsole/sources/internal/spec
            - github.com/reconsole/reconsole/sources/internal/tree
          deny:
            - {pkg: github.com/reconsole/reconsole/sources, desc: "rendering reads a tree of files, and fetches nothing"}
        fetching:
          list-mode: lax
          files: ["**/sources/internal/{archive,bucket,cache,folder,git,helmrepo,oci,remote,tracker,tree,webfile}/**", "!$test"]
          deny:
            - {pkg: github.com/reconsole/reconsole/sources/internal/render, desc: &fetching "fetching knows nothing of rendering or editing"}
            - {pkg: github.com/reconsole/reconsole/sources/internal/edit, desc: *fetching}
        widgets:
          list-mode: lax
          files: ["**/tui/internal/{ui,layout,display,noquery}/**", "**/keymap/*.go", "**/themes/*.go", "!$test"]
          deny:
            - {pkg: github.com/reconsole/reconsole/engine, desc: "drawing knows nothing of the engine"}
        panes:
          list-mode: lax
          files: ["**/tui/internal/{apps,diff,owners,phases}/**", "!$test"]
          deny:
            - {pkg: github.com/reconsole/reconsole/tui/internal/apps, desc: &panes "a pane shows values; only the root model connects it to others"}
            - {pkg: github.com/reconsole/reconsole/tui/internal/diff, desc: *panes}
            - {pkg: github.com/reconsole/reconsole/tui/internal/owners, desc: *panes}
            - {pkg: github.com/reconsole/reconsole/tui/internal/phases, desc: *panes}
            - {pkg: github.com/reconsole/reconsole/tui/internal/flows, desc: *panes}
            - {pkg: github.com/reconsole/reconsole/tui/internal/session, desc: *panes}
        report:
          list-mode: lax
          files: ["**/cli/internal/report/**", "!$test"]
          deny:
            - {pkg: github.com/reconsole/reconsole/tui, desc: &report "a report turns values into text, and knows no command"}
            - {pkg: github.com/spf13/cobra, desc: *report}
        test-only:
          list-mode: lax
          files: ["$all", "!**/{testenv,fixture,flowtest,rendertest,kubetest}/**", "!**/docs/picture/**", "!$test"]
          deny:
            - {pkg: github.com/reconsole/reconsole/internal/testenv, desc: &test-only "only tests may use it"}
            - {pkg: github.com/reconsole/reconsole/engine/internal/kubetest, desc: *test-only}
            - {pkg: github.com/reconsole/reconsole/engine/internal/fixture, desc: *test-only}
            - {pkg: github.com/reconsole/reconsole/tui/internal/fixture, desc: *test-only}
            - {pkg: github.com/reconsole/reconsole/tui/internal/flows/flowtest, desc: *test-only}
            - {pkg: github.com/reconsole/reconsole/sources/internal/render/rendertest, desc: *test-only}
        one-library:
          list-mode: lax
          files: ["$all"]
          deny:
            - {pkg: gopkg.in/evanphx/json-patch.v4, desc: &one-library "the project has one library for this: json-patch/v5, or internal/textdiff"}
            - {pkg: github.com/evanphx/json-patch$, desc: *one-library}
            - {pkg: github.com/pmezard/go-difflib, desc: *one-library}
  exclusions:
    presets:
      - std-error-handling
    rules:
      - linters: [forbidigo]
        path-except: ^engine/internal/(prune|plan|policy|findings|blockers|changes|departure|logmerge)/
      - linters: [forbidigo]
        path: _test\.go$
formatters:
  enable:
    - gofmt
