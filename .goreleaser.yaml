version: 2
project_name: fcb

before:
  hooks:
    - go run ./cmd/gendoc
    - sh -c 'gzip -9nf bin/man/*.1'

builds:
  - main: ./cmd/fcb
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X fcb/cmd.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    files:
      - README.md
      - CHANGELOG.md
      - LICENSE
      - docs/*
      - completions/*
      - { src: bin/man/*.1.gz, dst: man, strip_parent: true }

nfpms:
  - formats: [deb, rpm]
    description: Drive OpenAI Codex from Feishu chats or a terminal, on any model
    maintainer: The fcb authors
    license: MIT
    section: devel
    recommends: [ca-certificates, git]
    contents:
      - { src: bin/man/*.1.gz, dst: /usr/share/man/man1/ }
      - { src: completions/fcb.bash, dst: /usr/share/bash-completion/completions/fcb }
      - { src: completions/fcb.fish, dst: /usr/share/fish/vendor_completions.d/fcb.fish }
      - { src: completions/fcb.zsh, dst: /usr/share/zsh/vendor-completions/_fcb, packager: deb }
      - { src: completions/fcb.zsh, dst: /usr/share/zsh/site-functions/_fcb, packager: rpm }
      - { src: docs/*, dst: /usr/share/doc/fcb/ }
      - { src: LICENSE, dst: /usr/share/doc/fcb/copyright }

checksum:
  name_template: checksums.txt

changelog:
  filters:
    include: ["^feat", "^fix", "^perf"]
