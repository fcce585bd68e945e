// Package figures holds the benchmark that measures the built program from
// outside, beside the API server's own speed and kubectl's:
//
//	go test ./internal/figures -run '^$' -bench . -benchtime 1x -timeout 30m
//
// It also holds the soak, which runs replicas of the program through faults:
//
//	go test ./internal/figures -run Soak -v -soak 10m -timeout 30m
//
// It must hold no product code.
package figures
