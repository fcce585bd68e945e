package remembered

import (
	"encoding/json"
	"os"
)

// Spoke is a context into which the user has had a hub's apps followed. It stands only while the context has that server.
type Spoke struct {
	Context string `json:"context"`
	Server  string `json:"server"`
}

type spokesFile struct {
	Format int     `json:"format"`
	Spokes []Spoke `json:"spokes"`
}

func (s Store) spokesPath(hub string) (string, error) {
	folder, err := s.folder("spokes", hub)
	return folder + ".json", err
}

// Spokes returns those of the hub at a server. A file that is damaged or has another format has none.
func (s Store) Spokes(hub string) []Spoke {
	path, err := s.spokesPath(hub)
	if err != nil {
		return nil
	}
	content, _ := os.ReadFile(path)
	return decodeSpokes(content)
}

func decodeSpokes(content []byte) []Spoke {
	var file spokesFile
	if json.Unmarshal(content, &file) != nil || file.Format != format {
		return nil
	}
	return file.Spokes
}

// RememberSpokes replaces those of the hub at a server.
func (s Store) RememberSpokes(hub string, spokes []Spoke) error {
	path, err := s.spokesPath(hub)
	if err != nil {
		return err
	}
	if len(spokes) == 0 {
		return os.RemoveAll(path)
	}
	// Strings always encode.
	content, _ := json.MarshalIndent(spokesFile{Format: format, Spokes: spokes}, "", "  ")
	return replace(path, content)
}
