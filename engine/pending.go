package engine

import (
	"context"
	"errors"
)

// Engine reconciles apps.
type Engine struct{}

func (Sync) preview(context.Context, *Engine) (*Preview, error) { return nil, errors.ErrUnsupported }

func (Cancel) preview(context.Context, *Engine) (*Preview, error) { return nil, errors.ErrUnsupported }

func (Pause) preview(context.Context, *Engine) (*Preview, error) { return nil, errors.ErrUnsupported }

func (Resume) preview(context.Context, *Engine) (*Preview, error) { return nil, errors.ErrUnsupported }

func (AddRules) preview(context.Context, *Engine) (*Preview, error) {
	return nil, errors.ErrUnsupported
}

func (RemoveRule) preview(context.Context, *Engine) (*Preview, error) {
	return nil, errors.ErrUnsupported
}

func (Settle) preview(context.Context, *Engine) (*Preview, error) { return nil, errors.ErrUnsupported }

func (ClearManager) preview(context.Context, *Engine) (*Preview, error) {
	return nil, errors.ErrUnsupported
}

func (Rollback) preview(context.Context, *Engine) (*Preview, error) {
	return nil, errors.ErrUnsupported
}

func (Remove) preview(context.Context, *Engine) (*Preview, error) { return nil, errors.ErrUnsupported }
