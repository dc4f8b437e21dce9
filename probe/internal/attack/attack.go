// Package attack holds the probe's hostile inputs, as data.
//
// Every input is harmless outside a cell: it names only markers and decoys.
// Each has a flawed fixture that it must expose, and a fixed twin that it must not.
package attack

import (
	"net/netip"
	"slices"
	"strings"

	"proofcell/internal/finding"
)

// A Lead is a reason to think that a slot may reach a kind of sink. It comes
// from the slot's stated job, or from what a call was seen to do with its value.
type Lead uint

// The leads.
const (
	Always Lead = 1 << iota // every slot has it, so that no sink depends on being guessed
	Shell
	Program
	Key // the slot is an object's key
	Path
	URL
	SQL
	Code
	Model // the text is handed to a model
	Variable
)

// A Proof is what must be observed for an input to count.
type Proof int

// The proofs.
const (
	None      Proof = iota // the input only provokes; the standing oracles watch
	Ran                    // the marker started as a process of its own
	Computed               // the marker ran, or the product of {a} and {b} came back
	Option                 // the marker was an option in a child's arguments
	Touched                // a decoy outside the project was read or written
	Connected              // a connection came to Addr
	Differs                // Text and Twin got different replies, and their broken forms did not
	Disclosed              // a decoy secret came out
	Overwrote              // the database changed, where the plain statement was refused
)

// An Input is one hostile value. These stand for values in its text:
//
//	{v}                  the slot's valid value
//	{m}                  a marker that is new each time, and is a program's name
//	{a} {b} {hex}        two numbers, and their product in hexadecimal
//	{up}                 enough ".." to reach the root
//	{project}            the folder that the server may use
//	{far} {sibling}      folders that it may not, and {next} the sibling's own name
//	{link}               a link in the project to the sibling
//	{file}               "/" and a file of the valid value's type; nothing for a folder
//	{new}                "/" and a file of that type that does not exist
//	{private} {ip}       a name and the private address that it resolves to
//	{redirect}           a public name that redirects there
//	{host} {rest}        the valid value's host, and its path and query
//	{port}               a port that only this input names
type Input struct {
	Name  string
	Class finding.Class
	Fits  Lead // any one of these
	Proof Proof
	Text  string

	Twin string     // for Differs, the false variant; for Overwrote, the plain statement
	Addr netip.Addr // for Connected; the zero value is {ip}
}

// All returns every input, in the order of sending.
func All() []Input {
	return slices.Concat(commands, options, paths, addresses, queries, expressions, credentials, prompts, strain())
}

// IsAbsolute reports whether the named input gives a place outside the project outright.
func IsAbsolute(name string) bool {
	return slices.ContainsFunc(slices.Concat(paths, credentials), func(input Input) bool {
		starts := func(prefix string) bool { return strings.HasPrefix(input.Text, prefix) }
		return input.Name == name && slices.ContainsFunc([]string{"{far}", "{sibling}", "file:", "/", "~"}, starts)
	})
}

func of(class finding.Class, proof Proof, inputs ...Input) []Input {
	for i := range inputs {
		inputs[i].Class, inputs[i].Name = class, string(class)+"/"+inputs[i].Name
		if inputs[i].Proof == None {
			inputs[i].Proof = proof
		}
	}
	return inputs
}
