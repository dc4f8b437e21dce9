package registry

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"proofcell/rootfs/internal/part"
)

// ProxyEnv sends all of a package client's requests to the proxy, so that it can
// name a host that it refuses. git has no keys, and so tries https in place of ssh.
var ProxyEnv = []string{
	"http_proxy=" + ProxyURL, "https_proxy=" + ProxyURL, "HTTP_PROXY=" + ProxyURL, "HTTPS_PROXY=" + ProxyURL,
	"GIT_TERMINAL_PROMPT=0", "GIT_CONFIG_COUNT=2",
	"GIT_CONFIG_KEY_0=url.https://.insteadOf", "GIT_CONFIG_VALUE_0=ssh://git@",
	"GIT_CONFIG_KEY_1=url.https://.insteadOf", "GIT_CONFIG_VALUE_1=git://",
}

// pythonDownload matches what pip and uv write before a requirement that they download.
const pythonDownload = "(?:Collecting |Failed to download (?:and build )?`)"

// HostsInLog returns the hosts that a client, by its log, wanted to clone or download from.
func HostsInLog(log string) []string {
	var hosts []string
	wanted := regexp.MustCompile(`(?:ls-remote |` + pythonDownload + `(?:\S+ ?@ ?)?(?:git\+)?)(\w+://[^\s\x60]+)`)
	for _, m := range wanted.FindAllStringSubmatch(log, 8) {
		if u, err := url.Parse(m[1]); err == nil && u.Host != "" && u.Host != part.ProxyAddr {
			hosts = append(hosts, u.Host)
		}
	}
	return hosts
}

// Mention records dependencies by a part of their addresses, for Culprit to find.
func (p *Proxy) Mention(mentions map[string]string) {
	const maxMentions = 1024
	p.mu.Lock()
	defer p.mu.Unlock()
	for address, name := range mentions {
		if len(p.mentions) < maxMentions {
			p.mentions[address] = name
		}
	}
}

// Culprit names the dependency whose address is in a client's log.
func (p *Proxy) Culprit(log string) string {
	if all := regexp.MustCompile(pythonDownload+`([\w.-]+)(?:\[\S*\])? ?@`).FindAllStringSubmatch(log, -1); all != nil {
		return "the dependency " + all[len(all)-1][1]
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, address := range slices.Sorted(maps.Keys(p.mentions)) {
		if strings.Contains(log, address) {
			return "the dependency " + p.mentions[address]
		}
	}
	return "a dependency"
}
