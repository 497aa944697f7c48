version: "2"

run:
  tests: true
  build-tags: [interop]
  timeout: 10m

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - misspell # no locale: British and American spellings both pass
    - nolintlint
    - unconvert
  settings:
    depguard:
      # Imports point down the layers in docs/architecture.md. Tests may import any layer.
      rules:
        below-starter:
          files: ["${base-path}/worker/**", "${base-path}/workflows/**", "${base-path}/activities/**", "${base-path}/internal/{service,server,status,jobs,storage,sources,elastic}/**", "!$test"]
          deny:
            - {pkg: github.com/tidemark-project/tidemark/starter, desc: it is a higher layer}
        below-worker:
          files: ["${base-path}/workflows/**", "${base-path}/activities/**", "${base-path}/internal/{service,server,status,jobs,storage,sources,elastic}/**", "!$test"]
          deny:
            - {pkg: github.com/tidemark-project/tidemark/worker, desc: it is a higher layer}
        below-workflows:
          files: ["${base-path}/activities/**", "${base-path}/internal/{service,server,status,jobs,storage,sources,elastic}/**", "!$test"]
          deny:
            - {pkg: github.com/tidemark-project/tidemark/workflows, desc: it is a higher layer}
        below-activities:
          files: ["${base-path}/internal/{service,server,status,jobs,storage,sources,elastic}/**", "!$test"]
          deny:
            - {pkg: github.com/tidemark-project/tidemark/activities, desc: it is a higher layer}
        below-service:
          files: ["${base-path}/internal/{server,status,jobs,storage,sources,elastic}/**", "!$test"]
          deny:
            - {pkg: github.com/tidemark-project/tidemark/internal/service, desc: it is a higher layer}
        below-server:
          files: ["${base-path}/internal/{status,jobs,storage,sources,elastic}/**", "!$test"]
          deny:
            - {pkg: github.com/tidemark-project/tidemark/internal/server, desc: it is a higher layer}
        below-status:
          files: ["${base-path}/internal/{jobs,storage,sources,elastic}/**", "!$test"]
          deny:
            - {pkg: github.com/tidemark-project/tidemark/internal/status, desc: it is a higher layer}
        below-jobs:
          files: ["${base-path}/internal/{storage,sources,elastic}/**", "!$test"]
          deny:
            - {pkg: github.com/tidemark-project/tidemark/internal/jobs, desc: it is a higher layer}
        below-storage:
          files: ["${base-path}/internal/{sources,elastic}/**", "!$test"]
          deny:
            - {pkg: github.com/tidemark-project/tidemark/internal/storage, desc: it is a higher layer}
        below-sources:
          files: ["${base-path}/internal/elastic/**", "!$test"]
          deny:
            - {pkg: github.com/tidemark-project/tidemark/internal/sources, desc: it is a higher layer}
        no-queries:
          files: ["${base-path}/{starter,worker,workflows,activities}/**", "${base-path}/internal/{server,status,jobs}/**", "!$test"]
          deny:
            - {pkg: github.com/tidemark-project/tidemark/internal/elastic, desc: only storage and sources query a cluster}
            - {pkg: github.com/elastic, desc: only storage and sources query a cluster}
        leaves:
          files: ["${base-path}/model/**", "${base-path}/internal/{config,telemetry,concurrency,humanize,jsoncodec,memory}/**", "!$test"]
          list-mode: lax
          allow: [github.com/tidemark-project/tidemark/model, github.com/tidemark-project/tidemark/internal/jsoncodec]
          deny:
            - {pkg: github.com/tidemark-project/tidemark, desc: a leaf package imports no layer}
        no-test-code:
          files: ["$all", "!${base-path}/{bench,test}/**", "!${base-path}/internal/testutil/**", "!$test"]
          deny:
            - {pkg: github.com/tidemark-project/tidemark/internal/testutil, desc: it is for tests}
        one-json-library:
          files: ["$all"]
          deny:
            - {pkg: encoding/json$, desc: use internal/jsoncodec}
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      - linters: [errcheck]
        text: 'Error return value of `.*Close` is not checked'

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
