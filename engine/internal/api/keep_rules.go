package api

func (a KeepRules) unwrap() (Action, AppID) { return a, a.App }

// KeepRules writes ignore rules into the app's definition where that is declared, as Keep writes a change.
// They take effect once the definition is delivered.
type KeepRules struct {
	App   AppID
	Rules []Rule
	// Branch, Message, Push and SideEffects are as in Keep.
	Branch, Message string
	Push            bool
	SideEffects     SideEffects
}
