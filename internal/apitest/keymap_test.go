package apitest

import (
	"github.com/reconsole/reconsole/keymap"
)

// Constants.
func _() {
	constant[keymap.Action](new(keymap.Up), facts{false: {}, keymap.Up == "up": {}})
	constant[keymap.Action](new(keymap.Down), facts{false: {}, keymap.Down == "down": {}})
	constant[keymap.Action](new(keymap.PageUp), facts{false: {}, keymap.PageUp == "page-up": {}})
	constant[keymap.Action](new(keymap.PageDown), facts{false: {}, keymap.PageDown == "page-down": {}})
	constant[keymap.Action](new(keymap.Top), facts{false: {}, keymap.Top == "top": {}})
	constant[keymap.Action](new(keymap.Bottom), facts{false: {}, keymap.Bottom == "bottom": {}})
	constant[keymap.Action](new(keymap.Left), facts{false: {}, keymap.Left == "left": {}})
	constant[keymap.Action](new(keymap.Right), facts{false: {}, keymap.Right == "right": {}})
	constant[keymap.Action](new(keymap.Open), facts{false: {}, keymap.Open == "open": {}})
	constant[keymap.Action](new(keymap.Back), facts{false: {}, keymap.Back == "back": {}})
	constant[keymap.Action](new(keymap.NextPane), facts{false: {}, keymap.NextPane == "next-pane": {}})
	constant[keymap.Action](new(keymap.PrevPane), facts{false: {}, keymap.PrevPane == "previous-pane": {}})
	constant[keymap.Action](new(keymap.FocusApps), facts{false: {}, keymap.FocusApps == "applications": {}})
	constant[keymap.Action](new(keymap.FocusDiff), facts{false: {}, keymap.FocusDiff == "diff": {}})
	constant[keymap.Action](new(keymap.FocusOwners), facts{false: {}, keymap.FocusOwners == "owners": {}})
	constant[keymap.Action](new(keymap.FocusPhases), facts{false: {}, keymap.FocusPhases == "phases": {}})
	constant[keymap.Action](new(keymap.Filter), facts{false: {}, keymap.Filter == "filter": {}})
	constant[keymap.Action](new(keymap.NextMatch), facts{false: {}, keymap.NextMatch == "next-match": {}})
	constant[keymap.Action](new(keymap.PrevMatch), facts{false: {}, keymap.PrevMatch == "previous-match": {}})
	constant[keymap.Action](new(keymap.NextProblem), facts{false: {}, keymap.NextProblem == "next-problem": {}})
	constant[keymap.Action](new(keymap.Sort), facts{false: {}, keymap.Sort == "sort": {}})
	constant[keymap.Action](new(keymap.Mark), facts{false: {}, keymap.Mark == "mark": {}})
	constant[keymap.Action](new(keymap.MarkAll), facts{false: {}, keymap.MarkAll == "mark-all": {}})
	constant[keymap.Action](new(keymap.Manager), facts{false: {}, keymap.Manager == "manager": {}})
	constant[keymap.Action](new(keymap.Contexts), facts{false: {}, keymap.Contexts == "contexts": {}})
	constant[keymap.Action](new(keymap.Zoom), facts{false: {}, keymap.Zoom == "zoom": {}})
	constant[keymap.Action](new(keymap.SideBySide), facts{false: {}, keymap.SideBySide == "side-by-side": {}})
	constant[keymap.Action](new(keymap.FoldAll), facts{false: {}, keymap.FoldAll == "fold-all": {}})
	constant[keymap.Action](new(keymap.WholeText), facts{false: {}, keymap.WholeText == "whole-text": {}})
	constant[keymap.Action](new(keymap.LiveYAML), facts{false: {}, keymap.LiveYAML == "live-yaml": {}})
	constant[keymap.Action](new(keymap.DesiredYAML), facts{false: {}, keymap.DesiredYAML == "desired-yaml": {}})
	constant[keymap.Action](new(keymap.History), facts{false: {}, keymap.History == "history": {}})
	constant[keymap.Action](new(keymap.Tree), facts{false: {}, keymap.Tree == "tree": {}})
	constant[keymap.Action](new(keymap.Events), facts{false: {}, keymap.Events == "events": {}})
	constant[keymap.Action](new(keymap.Logs), facts{false: {}, keymap.Logs == "logs": {}})
	constant[keymap.Action](new(keymap.Timeline), facts{false: {}, keymap.Timeline == "timeline": {}})
	constant[keymap.Action](new(keymap.Rules), facts{false: {}, keymap.Rules == "rules": {}})
	constant[keymap.Action](new(keymap.Copy), facts{false: {}, keymap.Copy == "copy": {}})
	constant[keymap.Action](new(keymap.Edit), facts{false: {}, keymap.Edit == "edit": {}})
	constant[keymap.Action](new(keymap.Refresh), facts{false: {}, keymap.Refresh == "refresh": {}})
	constant[keymap.Action](new(keymap.Sync), facts{false: {}, keymap.Sync == "sync": {}})
	constant[keymap.Action](new(keymap.SyncObject), facts{false: {}, keymap.SyncObject == "sync-object": {}})
	constant[keymap.Action](new(keymap.CancelSync), facts{false: {}, keymap.CancelSync == "cancel-sync": {}})
	constant[keymap.Action](new(keymap.Pause), facts{false: {}, keymap.Pause == "pause": {}})
	constant[keymap.Action](new(keymap.PauseObject), facts{false: {}, keymap.PauseObject == "pause-object": {}})
	constant[keymap.Action](new(keymap.SelfHeal), facts{false: {}, keymap.SelfHeal == "self-heal": {}})
	constant[keymap.Action](new(keymap.Ignore), facts{false: {}, keymap.Ignore == "ignore": {}})
	constant[keymap.Action](new(keymap.Fix), facts{false: {}, keymap.Fix == "fix": {}})
	constant[keymap.Action](new(keymap.Remove), facts{false: {}, keymap.Remove == "remove": {}})
	constant[keymap.Action](new(keymap.Patch), facts{false: {}, keymap.Patch == "patch": {}})
	constant[keymap.Action](new(keymap.Keep), facts{false: {}, keymap.Keep == "keep": {}})
	constant[keymap.Action](new(keymap.Playbook), facts{false: {}, keymap.Playbook == "playbook": {}})
	constant[keymap.Action](new(keymap.Palette), facts{false: {}, keymap.Palette == "commands": {}})
	constant[keymap.Action](new(keymap.Help), facts{false: {}, keymap.Help == "help": {}})
	constant[keymap.Action](new(keymap.Welcome), facts{false: {}, keymap.Welcome == "welcome": {}})
	constant[keymap.Action](new(keymap.Messages), facts{false: {}, keymap.Messages == "messages": {}})
	constant[keymap.Action](new(keymap.Theme), facts{false: {}, keymap.Theme == "theme": {}})
	constant[keymap.Action](new(keymap.Login), facts{false: {}, keymap.Login == "login": {}})
	constant[keymap.Action](new(keymap.Suspend), facts{false: {}, keymap.Suspend == "suspend": {}})
	constant[keymap.Action](new(keymap.Quit), facts{false: {}, keymap.Quit == "quit": {}})
}

// Functions and variables.
func _() {
	function[func(string, string) keymap.Binding](keymap.Custom)
	is[func() *keymap.Map](&keymap.Default)
	function[func(map[keymap.Action][]string, []keymap.Binding) (*keymap.Map, error)](keymap.New)
}

func _(v keymap.Action) {
	stringType(v)
}

func _(v keymap.Binding) {
	is[keymap.Action](&v.Action)
	is[[]string](&v.Keys)
	is[string](&v.Group)
	is[string](&v.Label)
	is[string](&v.Help)
}

func _(v keymap.Error) {
	comparableType(v)
	is[keymap.Action](&v.Action)
	is[string](&v.Message)
	function[func(*keymap.Error) string]((*keymap.Error).Error)
	var _ error = &v
}

func _(v keymap.Map) {
	function[func(*keymap.Map, string) keymap.Action]((*keymap.Map).Action)
	function[func(*keymap.Map, keymap.Action) keymap.Binding]((*keymap.Map).Binding)
	function[func(*keymap.Map) []keymap.Binding]((*keymap.Map).Bindings)
	function[func(*keymap.Map, keymap.Action) string]((*keymap.Map).Key)
}
