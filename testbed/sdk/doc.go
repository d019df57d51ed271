// Package sdk tests and benchmarks the SDK beside what the root module must not
// depend on: client-go, client_golang and the collector binary.
package sdk
