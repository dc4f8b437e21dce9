package hostbase

import (
	"fmt"
	"path"
	"strings"

	"proofcell/internal/roots"
	"proofcell/rootfs/internal/part"
)

// CABundle is the file of trusted authorities in every base that is assembled.
const CABundle = roots.Path

// skeleton returns what every base has and takes nothing from the host: its
// mount points, its links and its /etc. The agent writes the network's files.
func skeleton() part.FileSet {
	s := part.NewFileSet(part.AppDir, part.ToolchainDir, part.CompilersRole.Mount, part.HeadersRole.Mount,
		"/proc", "/dev", "/sys", "/tmp", "/home/user", "/root", "/workspace",
		"/usr/bin", "/usr/lib", "/usr/local/bin", "/etc", "/var", "/run")
	for link, dir := range mergedFolders {
		s.AddLink(link, strings.TrimPrefix(strings.TrimPrefix(dir, path.Dir(link)), "/"))
	}
	s.AddLink("/var/run", "../run")
	s.AddLink("/var/tmp", "../tmp")
	s.AddLink("/etc/mtab", "../proc/self/mounts")

	for name, content := range map[string]string{
		"passwd": fmt.Sprintf("root:x:0:0:root:/root:/bin/sh\nuser:x:%d:%[1]d:user:/home/user:/bin/sh\n"+
			"nobody:x:65534:65534:nobody:/:/bin/false\n", part.ServerID),
		"group":         fmt.Sprintf("root:x:0:\nuser:x:%d:\nnogroup:x:65534:\n", part.ServerID),
		"nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\nservices: files\nprotocols: files\n",
		"os-release":    "NAME=Linux\nID=linux\nPRETTY_NAME=Linux\n",
		"protocols":     "ip 0 IP\nicmp 1 ICMP\ntcp 6 TCP\nudp 17 UDP\nipv6 41 IPv6\nipv6-icmp 58 IPv6-ICMP\n",
		"services": "ftp 21/tcp\nssh 22/tcp\ntelnet 23/tcp\nsmtp 25/tcp\ndomain 53/tcp\ndomain 53/udp\nhttp 80/tcp www\n" +
			"pop3 110/tcp\nntp 123/udp\nimap 143/tcp\nldap 389/tcp\nhttps 443/tcp\nsubmission 587/tcp\nimaps 993/tcp\n" +
			"mysql 3306/tcp\npostgresql 5432/tcp postgres\nredis 6379/tcp\ngit 9418/tcp\n",
	} {
		s.AddData("/etc/"+name, []byte(content))
	}

	// Mozilla's authorities, since the host's bundle may name its owner's own.
	s.AddData(CABundle, roots.Public())
	for _, link := range []string{
		"/etc/ssl/cert.pem", "/usr/lib/ssl/cert.pem", "/etc/pki/tls/cert.pem", "/etc/pki/tls/certs/ca-bundle.crt",
	} {
		s.AddLink(link, CABundle)
	}
	return s
}
