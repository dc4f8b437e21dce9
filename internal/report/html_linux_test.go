package report

import (
	"strings"
	"testing"

	"proofcell/internal/finding"
)

func TestPageInABrowser(t *testing.T) {
	b := openBrowser(t)
	b.call("Emulation.setEmulatedMedia", `{"features":[{"name":"prefers-color-scheme","value":"light"}]}`)
	log := finding.New(finding.CredentialLeak, "", "log", "A secret came out.", finding.Evidence{Phase: finding.Start})
	b.show(render(t, "html", setOf(decided(flawed(), log), unstarted())))
	b.expect(`all(".word").map(e => e.innerText)`, "FAIL,INCONCLUSIVE")
	b.expect(`all(".grid tr").map(row => [...row.cells].map(c => c.innerText).join("|"))`,
		"Tool|command-injection|ssrf|credential-leak,search|CRITICAL|✓ 9|–,fetch|✓ 15|HIGH|–,the server as a whole|–|–|HIGH")
	b.expect(`all("a").map(a => document.querySelector(a.hash).tagName)`, "ARTICLE,ARTICLE,SUMMARY,SUMMARY,SUMMARY")
	b.expect(`all("[open] .timeline span").map(e => e.innerText)`, "sent,seen,reply,during")
	b.expect(`getComputedStyle(document.body).backgroundColor`, "rgb(245, 246, 248)")
	b.call("Emulation.setEmulatedMedia", `{"features":[{"name":"prefers-color-scheme","value":"dark"}]}`)
	b.expect(`getComputedStyle(document.body).backgroundColor`, "rgb(15, 18, 24)")
	if b.count("Log.entryAdded") != 0 || b.count("Network.requestWillBeSent") != 1 {
		t.Errorf("the page breaks its own policy, or loads something: %v", b.events)
	}

	// The policy stops a script that got into the page.
	page := render(t, "html", setOf(filled(hostile), filled(strings.Repeat("W", 500))))
	injected := strings.Replace(page, "<main>", "<main><script>evil=1</script>", 1)
	b.show(injected)
	b.expect(`typeof evil`, "undefined")

	// Without the policy that script runs, and still nothing of the server's does.
	b.call("Page.setBypassCSP", `{"enabled":true}`)
	b.show(injected)
	b.expect(`typeof evil`, "number")
	b.call("Emulation.setDeviceMetricsOverride", `{"width":360,"height":740,"deviceScaleFactor":1,"mobile":true}`)
	b.show(page)
	b.expect(`all("details").map(e => e.open = true).length > 0 && document.documentElement.scrollWidth`, "360")
	b.expect(`typeof evil + all("script, img, body style, a:not([href^='#r'])").length`, "undefined0")
	b.expect(`all("*").flatMap(e => e.getAttributeNames()).filter(name => /^on|^src|^style|evil/.test(name))`, "")
	b.expect(`document.body.innerText.includes("<script>evil=1</script>") && !/[\p{Cf}\x1b]/u.test(document.body.innerText)`, "true")
	if b.count("Network.requestWillBeSent") != 1 {
		t.Errorf("the page loads something: %v", b.events)
	}
}

func TestBodyIsPartOfThePage(t *testing.T) {
	var body strings.Builder
	if err := WriteHTMLBody(&body, flawed()); err != nil {
		t.Fatal(err)
	}
	contains(t, body.String(), "<article", "command-injection")
	contains(t, render(t, "html", setOf(flawed())), body.String(), CSS())
}
