package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"fcb/apicompat"
)

const probeRequest = `{"model":%s,"stream":true,"input":"Call the ping tool now, and say nothing else.",
"tools":[{"type":"function","name":"ping","description":"Checks the connection."}],"tool_choice":"auto"}`

// Probe checks that a model answers and can call a tool, with one small request.
func Probe(ctx context.Context, upstream Upstream, model string) error {
	p, err := newProvider(upstream)
	if err != nil {
		return err
	}
	defer p.transport.CloseIdleConnections()
	name, _ := json.Marshal(model)
	body := newBuffer(len(probeRequest))
	defer body.release()
	fmt.Fprintf(body, probeRequest, name)
	req, err := apicompat.ParseRequest(body.Bytes())
	if err != nil {
		return err
	}
	reply := req.NewReply()
	reply.Redact = func(message string) string { return p.redact(message, p.Key) }
	if resp, _, failure := p.complete(ctx, req, body, p.Key); failure != nil {
		reply.Fail(failure)
	} else {
		defer resp.Body.Close()
		answer, err := io.ReadAll(io.LimitReader(resp.Body, apicompat.MaxBytes))
		reply.Feed(answer)
		reply.End(err)
	}
	if failure := reply.Failure(); failure != nil {
		return failure
	}
	if !bytes.Contains(reply.Output(), []byte(`"type":"function_call"`)) {
		return errors.New("the model answered but did not call the tool it was asked to; Codex needs a model that calls tools")
	}
	return nil
}
