package api

// Managed reports whether anything applies the app's objects. If not, it has no source, and can only be looked at and patched.
func (a *App) Managed() bool { return a.Driver != DriverNone }
