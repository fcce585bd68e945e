package api

// Adopt moves a Helm release to our engine, and retires the release. It changes no value of any object but Helm's own marks.
type Adopt struct {
	// App is the release's app if Target is set, and otherwise the app that takes the release over.
	App AppID
	// Release is the release as namespace/name. It is used only without a Target.
	Release string
	// Target is as in Options.Targets, and must give one app. Bare completes it, with the release's name as the default.
	Target string
	Bare   Bare
	// SaveValues names a new file for the release's values. The target is rendered with it, under any other values.
	SaveValues string
}

func (a Adopt) unwrap() (Action, AppID) { return a, a.App }
