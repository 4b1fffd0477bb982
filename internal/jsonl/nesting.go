package jsonl

// nesting follows the strings and brackets of a value.
type nesting struct {
	depth, deepest  int
	arrays          uint64 // a bit for each open bracket, innermost lowest, set for "["
	quoted, escaped bool
	last            byte // outside strings
}

func (n *nesting) add(c byte) {
	if n.quoted {
		n.quoted, n.escaped = n.escaped || c != '"', !n.escaped && c == '\\'
		return
	}
	switch n.last = c; c {
	case '"':
		n.quoted = true
	case '{':
		n.depth, n.arrays = n.depth+1, n.arrays<<1
	case '[':
		n.depth, n.arrays = n.depth+1, n.arrays<<1|1
	case '}', ']':
		n.depth, n.arrays = n.depth-1, n.arrays>>1
	}
	n.deepest = max(n.deepest, n.depth)
}

// endsBefore reports whether an open record was cut short, and c belongs to what follows.
// Grammar cannot always tell, since a line cut after a colon would take the next line as
// its value. Layout can: a printer indents what is nested. Fresh means that c begins a
// line, and outdented that this line is indented no further than the record's first.
func (n *nesting) endsBefore(c int, fresh, outdented bool) bool {
	inArray := n.arrays&1 == 1
	switch {
	case n.quoted || c == '}':
		return false
	case c == ']':
		return fresh && !inArray
	case c == '{':
		wanted := n.last == ':' || n.last == '[' || n.last == ',' && inArray
		return outdented || !wanted && (fresh || n.last == ',')
	}
	return outdented && c != ','
}
