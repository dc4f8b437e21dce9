package rootfs

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"proofcell/internal/egress"
	"proofcell/internal/fault"
)

// proxyEnv sends all of a package client's requests to the proxy, so that it can
// name a host that it refuses. git has no keys, and so tries https in place of ssh.
var proxyEnv = []string{
	"http_proxy=" + proxyURL, "https_proxy=" + proxyURL, "HTTP_PROXY=" + proxyURL, "HTTPS_PROXY=" + proxyURL,
	"GIT_TERMINAL_PROMPT=0", "GIT_CONFIG_COUNT=2",
	"GIT_CONFIG_KEY_0=url.https://.insteadOf", "GIT_CONFIG_VALUE_0=ssh://git@",
	"GIT_CONFIG_KEY_1=url.https://.insteadOf", "GIT_CONFIG_VALUE_1=git://",
}

// runClient runs a package client with the user's registries only. If it asks for
// another host and the user has allowed some, it runs again with those, and
// watched: clients run the code of what they get from a repository or a URL.
func (j *job) runClient(ctx context.Context, t task, newProxy func() *proxy) (fileSet, error) {
	env := t.launch.Env
	if !t.watched { // what a package's own code sends is for the decoy network to see
		t.launch.Env = slices.Concat(proxyEnv, env)
	}
	p := newProxy()
	files, err := j.runWith(ctx, t, p)
	hosts := append(p.gate.Refused(), hostsInLog(stepLog(err))...)
	if len(hosts) > 0 && len(j.allowed) > 0 && (err == nil || stepLog(err) != "") {
		p = newProxy()
		p.gate, t.watched, t.tools.git = egress.New(j.allowed, j.Network), true, true
		t.launch.Env = slices.Concat(proxyEnv, env)
		files, err = j.runWith(ctx, t, p)
		hosts = p.gate.Refused()
	}
	if len(hosts) == 0 || err != nil && stepLog(err) == "" {
		return files, err
	}
	problem := inertError{fmt.Errorf("%s comes from %s, which is none of your registries", p.culprit(stepLog(err)), hosts[0])}
	remedy := inertError{fmt.Errorf("allow it with --allow-host %s", hosts[0])}
	if err == nil { // the client went on without an optional package, which the user would have
		return nil, &MismatchError{Problem: problem.Error(), Remedy: remedy.Error()}
	}
	return nil, fault.Input("%w; %w", problem, remedy)
}

// pythonDownload matches what pip and uv write before a requirement that they download.
const pythonDownload = "(?:Collecting |Failed to download (?:and build )?`)"

// hostsInLog returns the hosts that a client, by its log, wanted to clone or download from.
func hostsInLog(log string) []string {
	var hosts []string
	wanted := regexp.MustCompile(`(?:ls-remote |` + pythonDownload + `(?:\S+ ?@ ?)?(?:git\+)?)(\w+://[^\s\x60]+)`)
	for _, m := range wanted.FindAllStringSubmatch(log, 8) {
		if u, err := url.Parse(m[1]); err == nil && u.Host != "" && u.Host != ProxyAddr {
			hosts = append(hosts, u.Host)
		}
	}
	return hosts
}

// mentionsIn returns the npm dependencies that are given by an address, by a part of that.
func mentionsIn(m manifest) map[string]string {
	mentions := map[string]string{}
	for name, spec := range m.dependencies(true) {
		if !strings.Contains(spec, "/") || strings.HasPrefix(spec, "npm:") {
			continue
		}
		// What is left is in every URL that npm may make of it.
		spec, _, _ = strings.Cut(spec, "#")
		if spec = strings.TrimSuffix(spec[strings.LastIndexAny(spec, ":@")+1:], ".git"); len(spec) > 2 {
			mentions[spec] = name
		}
	}
	return mentions
}

func (p *proxy) mention(mentions map[string]string) {
	const maxMentions = 1024
	p.mu.Lock()
	defer p.mu.Unlock()
	for address, name := range mentions {
		if len(p.mentions) < maxMentions {
			p.mentions[address] = name
		}
	}
}

// culprit names the dependency whose address is in a client's log.
func (p *proxy) culprit(log string) string {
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
