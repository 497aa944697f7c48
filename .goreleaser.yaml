version: 2
project_name: tidemark

builds:
  - env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags:
      - -s -w -X github.com/tidemark-project/tidemark/starter.version={{ .Version }}
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - CONTRIBUTING.md
      - docs/*
      - deploy/kubernetes/tidemark.yaml
      - deploy/monitoring/alerts.yml
      - deploy/monitoring/dashboard.json

checksum:
  name_template: checksums.txt

# CHANGELOG.md is the record of changes.
changelog:
  disable: true
