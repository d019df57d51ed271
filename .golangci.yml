version: "2"
run:
  timeout: 20m
  allow-parallel-runners: true
linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - thelper
    - unconvert
    - usetesting
  settings:
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^(os\.(ReadFile|ReadDir|Open|OpenFile|OpenRoot|OpenInRoot|DirFS)|io\.ReadAll|ioutil\.\w+|filepath\.(Glob|Walk|WalkDir)|(unix|syscall)\.Open(at2?)?|keytab\.Load)$
          msg: read through internal/linux/hostfs, which has a limit and never waits on a pipe
    nolintlint:
      require-explanation: true
      require-specific: true
    thelper:
      test: {begin: false}
      benchmark: {begin: false}
      tb: {begin: false, name: false}
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path: _test\.go$|(^|/)(testbed|testkit|gputest|yarntest|slurmtest|kubetest|hostfs)/
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/otel-headroom/headroom]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
