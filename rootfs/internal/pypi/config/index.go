package config

import (
	"net/url"
	"strings"
)

// An Index is one that an installer's settings name.
type Index struct {
	Name     string // by which a project's sources, and the variables with its login, know it
	Address  string
	Default  bool // it takes the place of the public index
	Explicit bool // it is asked only for the packages whose source names it
}

// ParseIndex reads the value of an option such as --index: an address, after an optional "NAME=".
func ParseIndex(option, value string) Index {
	index := Index{Address: value, Default: option == "--default-index" || option == "--index-url"}
	if name, address, ok := strings.Cut(value, "="); ok && !strings.ContainsAny(name, ":/") {
		index.Name = name
		index.Address = address
	}
	return index
}

// SameIndex reports whether two addresses are of one index. A listing of servers leaves out
// the last part of the path that an installer's settings have. Logins play no part.
func SameIndex(a, b string) bool {
	place := indexPlace(a)
	return place != "" && place == indexPlace(b)
}

func indexPlace(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return ""
	}
	usualPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	folder := strings.TrimRight(u.Path, "/")
	folder = strings.TrimSuffix(strings.TrimSuffix(folder, "/simple"), "/+simple")
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), usualPort) + folder
}
