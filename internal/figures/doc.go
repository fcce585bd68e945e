// Package figures holds the benchmark that measures the built program from
// outside, beside the API server's own speed and kubectl's:
//
//	go test ./internal/figures -run '^$' -bench . -benchtime 1x -timeout 30m
package figures
