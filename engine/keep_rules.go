package engine

import "github.com/reconsole/reconsole/engine/internal/api"

// KeepRules writes ignore rules into the app's definition where that is declared, as Keep writes a change.
type KeepRules = api.KeepRules
