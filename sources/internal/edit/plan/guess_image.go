package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/sources/internal/edit"
	"github.com/reconsole/reconsole/sources/internal/render/kustomize"
)

// asImage guesses that a map holds the parts of an image, several of which may change, or be empty by default.
func (g guesser) asImage(key []string, value any) (guesses []guess) {
	parts, _ := value.(map[string]any)
	old, want, isText := g.texts()
	if !isText || len(parts) == 0 || g.path[len(g.path)-1].Field != "image" {
		return nil
	}
	oldName, oldTag, oldDigest := kustomize.SplitImage(old)
	name, tag, digest := kustomize.SplitImage(want)
	renaming, found := imageName(key, parts, oldName, name)
	if !found {
		return nil
	}
	// partKey is the key that holds a part now, or else the one that is named for it.
	partKey := func(now string, names ...string) string {
		keys := sortedKeys(parts)
		if i := slices.IndexFunc(keys, func(k string) bool {
			return now != "" && parts[k] != "" && strings.TrimPrefix(fmt.Sprint(parts[k]), "sha256:") == now
		}); i >= 0 {
			return keys[i]
		}
		if i := slices.IndexFunc(keys, func(k string) bool { return slices.Contains(names, strings.TrimPrefix(strings.ToLower(k), "image")) }); i >= 0 {
			return keys[i]
		}
		return names[0]
	}
	tagKey, digestKey := partKey(oldTag, "tag", "version"), partKey(strings.TrimPrefix(oldDigest, "sha256:"), "digest", "sha")
	var retagging []edit.Change
	// A digest without a tag stands in for the tag, which may then stay.
	if tag != oldTag && (tag != "" || digest == "") {
		retagging = []edit.Change{setting(key, tag, tagKey)}
	}
	ways := [][]edit.Change{retagging}
	if digest != oldDigest {
		ways = [][]edit.Change{
			append(slices.Clip(retagging), setting(key, digest, digestKey)),
			append(slices.Clip(retagging), setting(key, strings.TrimPrefix(digest, "sha256:"), digestKey)),
		}
	}
	// A chart without a key for the digest takes it as a part of the tag.
	ways = append(ways, []edit.Change{setting(key, strings.TrimPrefix(want, name+":"), tagKey)})
	for _, way := range ways {
		guesses = append(guesses, guess{slices.Concat(renaming, way), sameValue + sameName + sameTemplate})
	}
	return guesses
}

// imageName returns the settings that give an image another name. found is false if parts is not about this image.
func imageName(key []string, parts map[string]any, old, want string) (settings []edit.Change, found bool) {
	for _, nameKey := range []string{"repository", "image", "repo", "name"} {
		repository, _ := parts[nameKey].(string)
		prefix, suffix, found := strings.Cut(old, repository)
		if repository == "" || !found {
			continue
		}
		// The prefix is a registry, which may come from a global value.
		rest, sameRegistry := strings.CutPrefix(strings.TrimSuffix(want, suffix), prefix)
		if !sameRegistry {
			registry, path, hasHost := strings.Cut(rest, "/")
			if mirror, isMirror := strings.CutSuffix(rest, "/"+repository); isMirror {
				registry, path = mirror, repository
			} else if !hasHost {
				registry, path = "", rest
			}
			settings, rest = append(settings, setting(key, registry, "registry")), path
		}
		if rest != repository {
			settings = append(settings, setting(key, rest, nameKey))
		}
		return settings, true
	}
	return nil, false
}
