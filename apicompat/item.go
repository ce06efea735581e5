package apicompat

import (
	"bytes"

	"github.com/go-faster/jx"
)

// item is an entry of a request's input, with the fields of every type.
type item struct {
	kind, role              []byte
	callID, namespace, name string
	content                 []part // or the output of a call
	summary                 []part
	encrypted               text
	arguments               jx.Raw // or the input of a custom call
	tools                   []declaration
}

// part is a piece of content: text or an image.
type part struct {
	text   text
	image  text // its URL
	detail []byte
}

func decodeItem(d *decoder, n *notes) (it item) {
	if d.Next() == jx.String {
		return item{role: []byte("user"), content: decodeContent(d, n)}
	}
	for key := range d.object {
		switch string(key) {
		case "type":
			it.kind = d.word()
		case "role":
			it.role = d.word()
		case "call_id":
			it.callID = d.string()
		case "namespace":
			it.namespace = d.string()
		case "name":
			it.name = d.string()
		case "content", "output":
			it.content = decodeContent(d, n)
		case "summary":
			it.summary = decodeContent(d, n)
		case "encrypted_content":
			it.encrypted = d.text()
		case "arguments", "input", "action":
			it.arguments = d.raw()
		case "tools":
			it.tools = decodeTools(d, true)
		default:
			d.skip()
		}
	}
	return it
}

// decodeContent reads a string or a list of parts, and leaves out empty ones.
// Any other value stands for its own JSON.
func decodeContent(d *decoder, n *notes) (parts []part) {
	add := func(p part) {
		if len(p.text)+len(p.image) > 0 {
			parts = append(parts, p)
		}
	}
	switch d.Next() {
	case jx.String:
		add(textPart(d.text()))
	case jx.Array:
		for range d.array {
			add(decodePart(d, n))
		}
	default:
		add(part{text: escape(d.raw())})
	}
	return parts
}

// textPart recognises an image passed as text, which would cost a token a byte.
func textPart(t text) part {
	if bytes.HasPrefix(t, []byte("data:image/")) && !bytes.ContainsAny(t, ` \`) && bytes.Contains(t, []byte(";base64,")) {
		return part{image: t}
	}
	return part{text: t}
}

func decodePart(d *decoder, n *notes) (p part) {
	if d.Next() == jx.String {
		return textPart(d.text())
	}
	var kind []byte
	for key := range d.object {
		switch string(key) {
		case "type":
			kind = d.word()
		case "text", "refusal", "encrypted_content": // a sub-agent's task is plain text under the last name
			if t := d.text(); len(t) > 0 {
				p.text = t
			}
		case "image_url":
			if d.Next() == jx.Object {
				p.image = inspect(d.member("url")).text()
			} else {
				p.image = d.text()
			}
		case "detail":
			p.detail = d.word()
		default:
			d.skip()
		}
	}
	if len(p.text)+len(p.image) == 0 && len(kind) > 0 && !bytes.HasSuffix(kind, []byte("text")) {
		n.addf("replaced a %q part by a note", kind)
		p.text = escape("[" + string(kind) + " left out: this model cannot read it]")
	}
	return p
}

func textsOf(parts []part) []text {
	texts := make([]text, 0, len(parts))
	for _, p := range parts {
		if len(p.text) > 0 {
			texts = append(texts, p.text)
		}
	}
	return texts
}

// hasImage is a plain loop so that its callers can be inlined, which spares an allocation for each tool result.
func hasImage(parts []part) bool {
	for _, p := range parts {
		if len(p.image) > 0 {
			return true
		}
	}
	return false
}
