// Package sops has the user's own sops program decrypt a file, with the user's own keys.
//
// It must not write what it has decrypted anywhere, or keep it.
package sops

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/render/sealed"
)

// timeout leaves time to touch a hardware key.
const timeout = time.Minute

// The exit statuses of sops.
const (
	macMismatch = 51
	noKey       = 128
)

// Decrypt returns a file's clear content, in the file's own format.
func Decrypt(ctx context.Context, file sealed.File) ([]byte, error) {
	// sops reads its standard input only from 3.10 on. The file holds nothing but ciphertext.
	input, err := os.CreateTemp("", "reconsole-sops-*")
	if err == nil {
		defer os.Remove(input.Name())
		_, err = input.Write(file.Data)
		err = errors.Join(err, input.Close())
	}
	if err != nil {
		return nil, fault.New(fault.Read, fault.Other, "Check TMPDIR and its disk.", "cannot hand the file to sops: %v", err)
	}
	args := []string{"--decrypt", "--input-type", string(file.Format), "--output-type", string(file.Format)}
	if file.IgnoreMAC {
		args = append(args, "--ignore-mac")
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var complaint bytes.Buffer
	command := exec.CommandContext(ctx, "sops", append(args, input.Name())...)
	command.Stderr, command.WaitDelay = &complaint, time.Second
	opened, err := command.Output()
	if err != nil {
		return nil, explain(errors.Join(err, ctx.Err()), complaint.String())
	}
	return opened, nil
}

func explain(err error, complaint string) *fault.Error {
	const tryIt = "`sops --decrypt` on the file shows the whole error."
	exit, ran := errors.AsType[*exec.ExitError](err)
	switch {
	case errors.Is(err, context.Canceled):
		return fault.From(context.Canceled, fault.Read)
	case errors.Is(err, context.DeadlineExceeded):
		return fault.New(fault.Read, fault.Timeout, "Unlock your key first, or check the way to its key service.", "sops has not answered in %s", timeout)
	case !ran:
		return fault.New(fault.Read, fault.NotFound, "Install sops and put it in PATH, or leave out --sops to compare all but the sealed values.", "cannot run sops: %v", err)
	case exit.ExitCode() == noKey:
		return fault.New(fault.Read, fault.Credentials, "Give sops a key of the file, as with SOPS_AGE_KEY_FILE or your cloud's login, or leave out --sops to compare all but the sealed values. "+tryIt,
			"sops has no key that decrypts this file")
	case exit.ExitCode() == macMismatch:
		return fault.New(fault.Diff, fault.Render, "If you trust that edit, open the file with `sops --ignore-mac` and save it.", "the file's MAC is wrong: it was edited without sops")
	}
	first, _, _ := strings.Cut(strings.TrimSpace(complaint), "\n")
	return fault.New(fault.Diff, fault.Render, tryIt, "sops cannot decrypt this file: %.200s", first)
}
