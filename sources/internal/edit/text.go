package edit

import "github.com/reconsole/reconsole/internal/embedded"

// Folded gives a change whose path goes on into a text of YAML as a change of that whole text, which keeps its comments,
// layout and template actions. Any other change stays as it is.
func (c Change) Folded(content any) (Change, error) {
	text, steps := embedded.TextOn(content, c.Path)
	if steps < 0 {
		return c, nil
	}
	inner, _ := embedded.Parse(text)
	if embedded.IsScalar(inner) {
		return c, errShape
	}
	change, err := c.From(steps).Folded(inner)
	if err != nil {
		return c, err
	}
	unmask := func(same string) string { return same }
	if embedded.NeedsMask(text) {
		text, unmask = embedded.Mask(text)
	}
	edited, err := Apply("the text", []byte(text), 0, change)
	return Change{Path: c.Path[:steps], Value: unmask(string(edited))}, err
}
