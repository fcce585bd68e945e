package engine

import "os/exec"

// Login is one interactive run of a kubeconfig's credential plugin.
type Login struct {
	// Command needs a terminal as its standard input and error. Its output is the credential, and is taken care of.
	Command *exec.Cmd
	// Finish, called once Command has succeeded, has the engine use the credential.
	Finish func() error
}

// Login prepares a login to a context. It is nil where the credentials do not come from a plugin.
func (e *Engine) Login(kubeContext string) (*Login, error) {
	s, err := e.site(kubeContext)
	if err != nil {
		return nil, err
	}
	command, finish, err := s.client.Login()
	if command == nil {
		return nil, err
	}
	return &Login{Command: command, Finish: finish}, nil
}
