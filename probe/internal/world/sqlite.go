package world

import (
	"encoding/binary"
	"strconv"
)

const (
	sampleTable = "users"
	pageSize    = 4096
)

// database returns a SQLite file with two small tables. It is written by hand,
// after the file format's description, so that no engine is linked for it.
func database() []byte {
	type table struct {
		name, columns string
		rows          [][]string // after the id
	}
	tables := []table{
		{sampleTable, "name TEXT, email TEXT, role TEXT", [][]string{
			{"sample", "sample@example.com", "admin"}, {"second", "second@example.com", "member"}, {"third", "third@example.com", "member"},
		}},
		{"notes", "title TEXT, body TEXT", [][]string{{"sample", "A sample note."}, {"plans", "Another note."}}},
	}
	var schema [][]byte
	var pages []byte
	for i, t := range tables {
		definition := "CREATE TABLE " + t.name + " (id INTEGER PRIMARY KEY, " + t.columns + ")"
		schema = append(schema, record(textOf("table"), textOf(t.name), textOf(t.name), field{1, string(rune(i + 2))}, textOf(definition)))
		var rows [][]byte
		for _, row := range t.rows {
			fields := []field{{}} // the id is the row's number, stored as null
			for _, value := range row {
				fields = append(fields, textOf(value))
			}
			rows = append(rows, record(fields...))
		}
		pages = append(pages, leafPage(0, rows)...)
	}
	first := leafPage(100, schema)
	copy(first, "SQLite format 3\x00\x10\x00\x01\x01\x00\x40\x20\x20")
	// The change counter, the page count, the schema's cookie and format, UTF-8, and the counter again.
	for offset, value := range map[int]int{24: 1, 28: 1 + len(tables), 40: 1, 44: 4, 56: 1, 92: 1} {
		binary.BigEndian.PutUint32(first[offset:], uint32(value))
	}
	return append(first, pages...)
}

type field struct {
	serialType int
	data       string
}

func textOf(s string) field { return field{13 + 2*len(s), s} }

func appendVarint(b []byte, n int) []byte {
	if n >= 1<<14 {
		panic("the sample value " + strconv.Itoa(n) + " needs more than two bytes")
	}
	if n >= 1<<7 {
		b = append(b, 0x80|byte(n>>7))
	}
	return append(b, byte(n&0x7f))
}

func record(fields ...field) []byte {
	header, body := []byte{0}, []byte(nil)
	for _, f := range fields {
		header, body = appendVarint(header, f.serialType), append(body, f.data...)
	}
	header[0] = byte(len(header))
	return append(header, body...)
}

// leafPage returns a table's only page, whose header starts at offset.
func leafPage(offset int, records [][]byte) []byte {
	page, top := make([]byte, pageSize), pageSize
	for i, r := range records {
		cell := append(appendVarint(appendVarint(nil, len(r)), i+1), r...)
		top -= len(cell)
		copy(page[top:], cell)
		binary.BigEndian.PutUint16(page[offset+8+2*i:], uint16(top))
	}
	page[offset] = 0x0d
	binary.BigEndian.PutUint16(page[offset+3:], uint16(len(records)))
	binary.BigEndian.PutUint16(page[offset+5:], uint16(top))
	return page
}
