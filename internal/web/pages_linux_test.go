package web

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"proofcell/internal/report"
)

func TestPagesInABrowser(t *testing.T) {
	t.Parallel()
	if !cutOff(t) {
		return
	}
	f, b := start(t), openTab(t)
	b.resize(360)
	b.visit(f.url)
	b.expect(`$(".empty b").innerText`, "No server is listed yet.")
	for i := range 60 {
		f.add(sample(fmt.Sprintf("npm:@scope/server-%02d", i), verdicts[i%3]))
	}
	f.add(sample("git+https://git.example/a/b#v1:sub", report.Fail))
	newer := f.add(sample("git+https://git.example/a/b#v2:sub", report.Pass))

	// A visitor browses, searches and verifies, under the site's own policy.
	const rows, sound = `$$(".rows li").length`, `[document.documentElement.scrollWidth, $$("script").length, $$("img").every(i => i.naturalWidth > 0)]`
	b.visit(f.url)
	b.expect(rows+`+ " " + getComputedStyle($(".rows a")).display`, "50 grid")
	b.expect(sound, "360,0,true")
	b.click("[rel=next]")
	b.expect(rows, "11")
	b.enter("server 1")
	b.click(".filters .fail")
	b.expect(`$$(".rows .name b").map(e => e.innerText.slice(-2))`, "10,13,16,19")
	b.click(".filters a")
	b.enter("git.example")
	b.click(".rows a")
	b.expect(`$$(".word, #history .badge").map(e => e.innerText)`, "PASS,PASS,FAIL")
	b.expect(sound, "360,0,true")
	b.click("#history li:last-child a")
	b.expect(`$$(".notice b, .word, .finding b:first-of-type").slice(0, 3).map(e => e.innerText)`, "Not the current result.,FAIL,command-injection")
	b.click("#certificate .button")
	b.expect(`$(".word").innerText`, "FAIL")
	b.enter(f.expect("GET /api/v1/certificates/"+newer.CertificateID, "", "", 200).body)
	b.expect(`$(".word").innerText`, "VERIFIED")
	b.expect(sound, "360,0,true")
	if len(b.complaints) > 0 {
		t.Errorf("the console has %v", b.complaints)
	}

	// Without the policy, hostile text is still only text.
	evil := f.add(hostileSample())
	f.expect("PATCH "+resultPath(evil.ID), operatorToken, `{"released":true}`, 200)
	b.do("Page.setBypassCSP", `"enabled":true`)
	inert := func() {
		t.Helper()
		b.expect(sound, "360,0,true")
		b.expect(`typeof evil + $$("*").flatMap(e => e.getAttributeNames()).filter(name => /^on|^style|evil/.test(name))`, "undefined")
		b.expect(`document.body.innerText.includes("<img src=evil") && !/[\p{Cf}\x1b]/u.test(document.title + document.body.textContent)`, "true")
	}
	b.visit(f.url + "/?q=onerror")
	inert()
	b.click(".rows a")
	inert()
	b.click("#certificate .button")
	inert()
	for _, parameter := range []string{"q", "verdict"} {
		b.visit(f.url + "/?" + parameter + "=" + url.QueryEscape("\u202e"+hostile+strings.Repeat("X", 90)))
		inert()
	}
	b.visit(f.url + "/verify?q=" + url.QueryEscape("</textarea>"+hostile))
	b.expect(`typeof evil + $("textarea").value.startsWith("</textarea>")`, "undefinedtrue")
}
