package keymap

// Action is something that a key can do. Its value is its name in the configuration.
type Action string

// The actions.
const (
	Up          Action = "up"
	Down        Action = "down"
	PageUp      Action = "page-up"
	PageDown    Action = "page-down"
	Top         Action = "top"
	Bottom      Action = "bottom"
	Left        Action = "left"
	Right       Action = "right"
	Open        Action = "open"
	Back        Action = "back"
	NextPane    Action = "next-pane"
	PrevPane    Action = "previous-pane"
	FocusApps   Action = "applications"
	FocusDiff   Action = "diff"
	FocusOwners Action = "owners"
	FocusPhases Action = "phases"

	Filter      Action = "filter"
	NextMatch   Action = "next-match"
	PrevMatch   Action = "previous-match"
	NextProblem Action = "next-problem"
	Sort        Action = "sort"
	Mark        Action = "mark"
	MarkAll     Action = "mark-all"
	Manager     Action = "manager"
	OpenCluster Action = "open-cluster"
	Contexts    Action = "contexts"

	Zoom        Action = "zoom"
	SideBySide  Action = "side-by-side"
	FoldAll     Action = "fold-all"
	WholeText   Action = "whole-text"
	LiveYAML    Action = "live-yaml"
	DesiredYAML Action = "desired-yaml"
	History     Action = "history"
	Tree        Action = "tree"
	Events      Action = "events"
	Logs        Action = "logs"
	Timeline    Action = "timeline"
	Values      Action = "values"
	Rules       Action = "rules"
	Copy        Action = "copy"
	Edit        Action = "edit"
	Refresh     Action = "refresh"
	Why         Action = "why"
	Changes     Action = "changes"
	Blame       Action = "blame"
	Handover    Action = "handover"
	Describe    Action = "describe"
	Usage       Action = "usage"
	Shell       Action = "shell"
	Forward     Action = "port-forward"

	Sync        Action = "sync"
	SyncObject  Action = "sync-object"
	CancelSync  Action = "cancel-sync"
	Pause       Action = "pause"
	PauseObject Action = "pause-object"
	SelfHeal    Action = "self-heal"
	Ignore      Action = "ignore"
	Fix         Action = "fix"
	Remove      Action = "remove"
	Patch       Action = "patch"
	Keep        Action = "keep"
	Playbook    Action = "playbook"
	Adopt       Action = "adopt"

	Palette  Action = "commands"
	Help     Action = "help"
	Welcome  Action = "welcome"
	Messages Action = "messages"
	Theme    Action = "theme"
	Login    Action = "login"
	Suspend  Action = "suspend"
	Quit     Action = "quit"
)

const (
	groupChange  = "Change"
	groupInspect = "Inspect"
	groupFind    = "Find"
	groupMove    = "Move"
	groupConsole = "Console"
	groupCustom  = "Your commands"
)

// defaults are in the order of the help.
var defaults = []Binding{
	bind(groupChange, Sync, "sync", "Sync the app, or what is marked", "s"),
	bind(groupChange, SyncObject, "sync object", "Sync only this object", "S"),
	bind(groupChange, CancelSync, "cancel sync", "Cancel the running sync", "X"),
	bind(groupChange, Pause, "pause", "Pause or resume the app, or what is marked", "p"),
	bind(groupChange, PauseObject, "pause object", "Pause or resume only this object", "O"),
	bind(groupChange, SelfHeal, "self-heal", "Switch self-heal off or on", "h"),
	bind(groupChange, Ignore, "ignore", "Build an ignore rule for this field or its manager", "i"),
	bind(groupChange, Fix, "fix", "Mend a finding, or settle a field: revert, take, remove", "f"),
	bind(groupChange, Patch, "patch", "Scale, restart or edit this object, or delete a Pod", "P"),
	bind(groupChange, Keep, "keep in Git", "Write live changes back to the source", "w"),
	bind(groupChange, Playbook, "playbooks", "Mend a workload's memory, volume or claim templates", "b"),
	bind(groupChange, Adopt, "adopt", "Move a Helm release to reconsole", "A"),
	bind(groupChange, Remove, "remove", "Remove the app, with or without its objects", "ctrl+d"),

	bind(groupInspect, Why, "why", "Show what is broken, and the likely cause", "a"),
	bind(groupInspect, Changes, "changes", "Show what has changed in the cluster, and who changed it", "R"),
	bind(groupInspect, Handover, "handover", "Show the pauses, hand edits and all else that differs from plain GitOps", "Z"),
	bind(groupInspect, Refresh, "refresh", "Fetch, render and compare again", "r"),
	bind(groupInspect, LiveYAML, "yaml", "Show the live object as YAML", "y"),
	bind(groupInspect, DesiredYAML, "desired yaml", "Show the desired object as YAML", "Y"),
	bind(groupInspect, History, "history", "Show the history, compare revisions, roll back, and revert in Git", "H"),
	bind(groupInspect, Values, "values", "Show the values of a Helm release", "V"),
	bind(groupInspect, Timeline, "timeline", "Show what happened to the app, and who did it", "t"),
	bind(groupInspect, Tree, "tree", "Show the app or object down to its Pods", "T"),
	bind(groupInspect, Events, "events", "Show the Events of the app or object", "E"),
	bind(groupInspect, Logs, "logs", "Follow the logs of the app or object", "l"),
	bind(groupInspect, Blame, "blame", "Show the line and commit that give the field its value", "B"),
	bind(groupInspect, Describe, "describe", "Describe the object, as kubectl does", "d"),
	bind(groupInspect, Usage, "usage", "Show the CPU and memory of its Pods against their limits", "U"),
	bind(groupInspect, Shell, "shell", "Open a shell in a container", "x"),
	bind(groupInspect, Forward, "port-forward", "Forward a local port to a Pod or Service, or stop that", ">"),
	bind(groupInspect, Rules, "rules", "List the ignore rules and what they match", "I"),
	bind(groupInspect, Edit, "edit source", "Open the source in your editor at this line", "e"),
	bind(groupInspect, Copy, "copy", "Copy the path, value, diff or equivalent command", "c"),
	bind(groupInspect, Zoom, "zoom", "Zoom the pane", "z"),
	bind(groupInspect, SideBySide, "side by side", "Switch between unified and side-by-side diffs", "v"),
	bind(groupInspect, FoldAll, "fold all", "Fold or unfold everything in the pane", "F"),
	bind(groupInspect, WholeText, "whole text", "Show or hide the unchanged lines of long values", "u"),

	bind(groupFind, Filter, "filter", "Filter or search the pane", "/"),
	bind(groupFind, NextMatch, "next match", "Go to the next match", "n"),
	bind(groupFind, PrevMatch, "previous match", "Go to the previous match", "N"),
	bind(groupFind, NextProblem, "next problem", "Go to the next app or object with a problem", "!"),
	bind(groupFind, Sort, "sort", "Sort the apps another way", "o"),
	bind(groupFind, Mark, "mark", "Mark the app or object for a bulk action", "space"),
	bind(groupFind, MarkAll, "mark all", "Mark every app that is shown, or none", "ctrl+a"),
	bind(groupFind, Manager, "manager", "Show one manager's fields in Owners", "m"),
	bind(groupFind, Contexts, "contexts", "Switch context, or show several", "C"),
	bind(groupFind, OpenCluster, "open cluster", "Follow the app into the context that it deploys to, and remember that", "+"),

	bind(groupMove, Up, "up", "Move up", "k", "up"),
	bind(groupMove, Down, "down", "Move down", "j", "down"),
	bind(groupMove, PageUp, "page up", "Move up a page", "pgup", "ctrl+b"),
	bind(groupMove, PageDown, "page down", "Move down a page", "pgdown", "ctrl+f"),
	bind(groupMove, Top, "top", "Go to the top", "g", "home"),
	bind(groupMove, Bottom, "bottom", "Go to the bottom", "G", "end"),
	bind(groupMove, Left, "fold", "Fold, or scroll left", "left"),
	bind(groupMove, Right, "unfold", "Unfold, or scroll right", "right"),
	bind(groupMove, Open, "open", "Open the row, or accept", "enter"),
	bind(groupMove, Back, "back", "Close, clear the filter or marks, or go back", "esc"),
	bind(groupMove, NextPane, "next pane", "Go to the next pane", "tab"),
	bind(groupMove, PrevPane, "previous pane", "Go to the previous pane", "shift+tab"),
	bind(groupMove, FocusApps, "applications", "Go to Applications", "1"),
	bind(groupMove, FocusDiff, "diff", "Go to Diff", "2"),
	bind(groupMove, FocusOwners, "owners", "Go to Owners", "3"),
	bind(groupMove, FocusPhases, "phases", "Go to Phases", "4"),

	bind(groupConsole, Palette, "commands", "Find any action by name, or list a kind, as in :pods", ":"),
	bind(groupConsole, Help, "help", "Show the keys", "?"),
	bind(groupConsole, Welcome, "welcome", "Show the welcome panel again", "W"),
	bind(groupConsole, Messages, "messages", "Show earlier messages and their next steps", "M"),
	bind(groupConsole, Theme, "theme", "Try another theme"),
	bind(groupConsole, Login, "log in", "Connect again after a login has expired", "L"),
	bind(groupConsole, Suspend, "suspend", "Suspend to the shell", "ctrl+z"),
	bind(groupConsole, Quit, "quit", "Close the view, or quit", "q"),
}

// yielding are the actions that give up their default key to a user who binds it.
// Configurations that are older than the action may do so, and must keep working. Every new action belongs here.
var yielding = []Action{Adopt, Values, OpenCluster, Why, Changes, Handover, Blame, Describe, Usage, Shell, Forward}

func bind(group string, action Action, label, help string, keys ...string) Binding {
	return Binding{Action: action, Group: group, Label: label, Help: help, Keys: keys}
}
