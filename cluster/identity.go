package cluster

import (
	"context"
	"encoding/json"
	"time"
)

// review asks the server about the caller. Reviews store nothing; marking them
// as dry runs says so to the read-only gate and the audit log.
func (c *Client) review(ctx context.Context, path, body string, answer any) error {
	reply, err := c.send(ctx, c.rest.Post().AbsPath(path).Param("dryRun", "All").
		SetHeader("Content-Type", "application/json").Body([]byte(body)))
	if err != nil {
		return err
	}
	return json.Unmarshal(reply, answer)
}

// User is the name under which the server knows the caller.
func (c *Client) User(ctx context.Context) (string, error) {
	return c.user.get(ctx, time.Time{}, func(ctx context.Context) (string, error) {
		var answer struct {
			Status struct{ UserInfo struct{ Username string } }
		}
		err := c.review(ctx, "apis/authentication.k8s.io/v1/selfsubjectreviews",
			`{"apiVersion":"authentication.k8s.io/v1","kind":"SelfSubjectReview"}`, &answer)
		return answer.Status.UserInfo.Username, err
	})
}

// MayPatchEverything reports whether the caller may patch, and so dry-run, every kind everywhere.
func (c *Client) MayPatchEverything(ctx context.Context) bool {
	allowed, _ := c.patchesAll.get(ctx, time.Time{}, func(ctx context.Context) (bool, error) {
		var answer struct{ Status struct{ Allowed bool } }
		err := c.review(ctx, "apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
			`{"apiVersion":"authorization.k8s.io/v1","kind":"SelfSubjectAccessReview",`+
				`"spec":{"resourceAttributes":{"verb":"patch","group":"*","resource":"*"}}}`, &answer)
		return answer.Status.Allowed, err
	})
	return allowed
}
