// Package classes gives a test the severity, remedy and meaning of every class
// of finding, as the binary has them. Import it for that effect alone.
package classes

import _ "proofcell/probe" // each class's file there defines it
