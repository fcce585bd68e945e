package dialog

// GoTo puts the cursor on a row that has been set.
func (v *Viewer) GoTo(index int) { v.list.GoTo(index) }
