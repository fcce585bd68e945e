package diagnose

import (
	"errors"
	"testing"
)

func TestWhichRefusalsAreOfTheDryRunItself(t *testing.T) {
	const denied = `admission webhook "gate.example.com" denied the request: `
	for message, want := range map[string]bool{
		`admission webhook "gate.example.com" does not support dry run`: true,
		denied + "dry runs are not supported":                           true,
		denied + "no Dry-Run, please":                                   true,
		denied + "cannot handle dryRun":                                 true,
		denied + "the image is not signed":                              false,
		denied + `the Job "dry-run" needs limits`:                       false,
		denied + "the Job dry-run-report needs limits":                  false,
		`spec.mode: Unsupported value: dry run`:                         false,
	} {
		if RefusesDryRuns(errors.New(message)) != want {
			t.Errorf("%s: want %t", message, want)
		}
	}
}
