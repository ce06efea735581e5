package cmd_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"fcb/cmd/fcbtest"
)

// gatewayCommand prepares fcb in a home that holds the given files.
func gatewayCommand(t *testing.T, home string, files map[string]string, args ...string) *exec.Cmd {
	t.Helper()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(home, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	command := exec.CommandContext(t.Context(), fcbtest.Binary(t), args...)
	command.Dir, command.Env = home, []string{"HOME=" + home, "FCB_HOME=" + home}
	return command
}

func TestConvert(t *testing.T) {
	const (
		request = `{"model":"m","input":"你好","tools":[{"type":"web_search"},{"type":"namespace","name":"n","tools":["run"]}]}`
		chat    = `"messages":[{"role":"user","content":"你好"}]}` + "\n"
		call    = `{"tool_calls":[{"id":"c","function":{"name":"n__run","arguments":"{\"input\":\"ls\"}"}}]}`
	)
	files := map[string]string{
		"bridge.json": `{"providers":{"p":{"baseUrl":"https://api.minimax.io/v1","envKey":"UNSET","wireApi":"chat","extraBody":{"seed":7}}}}`,
		"reply.json":  `{"choices":[{"message":` + call + `}]}`,
		"reply.sse":   `data: {"choices":[{"delta":` + call + `}]}` + "\r\n\r\ndata: [DONE]",
		"cut.sse":     `data: {"choices":[{"delta":{"content":"a"}}]}` + "\n\n",
	}
	files["long-cut.sse"] = strings.Repeat(files["cut.sse"], 5000)
	files["long.sse"] = files["long-cut.sse"] + files["reply.sse"]
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(request)
	for name, tt := range map[string]struct {
		stdin, args    string
		code           int
		stdout, stderr string
	}{
		"dropped":          {request, "", 0, chat, `dropped the tool of type "web_search"`},
		"renamed":          {"\uFEFF" + request + "\r\n", "", 0, chat, `"run" of namespace "n" to n__run`},
		"UTF-16":           {utf16, "", 0, chat, ""},
		"a provider":       {request, "--provider p", 0, `"reasoning_split":true,"seed":7`, ""},
		"a whole reply":    {request, "--reply reply.json", 0, `"name":"run","namespace":"n","input":"ls"`, ""},
		"a stream":         {`{"stream":true,` + request[1:], "--reply reply.sse", 0, "event: response.custom_tool_call_input.done", ""},
		"a cut stream":     {request, "--reply cut.sse", 1, "", "ended before the reply did"},
		"a long stream":    {`{"stream":true,` + request[1:], "--reply long.sse", 0, `"text":"` + strings.Repeat("a", 5000) + `"`, ""},
		"a late cut":       {`{"stream":true,` + request[1:], "--reply long-cut.sse", 1, "", "ended before the reply did"},
		"no reply file":    {request, "--reply gone", 1, "", "gone"},
		"bad JSON":         {"{\n  \"model\": 'm'}", "", 1, "", "line 2, column 12: invalid JSON"},
		"another encoding": {"{\n\"model\":\"\xc4\xe3\"}", "", 1, "", "line 2 is not UTF-8"},
		"unknown provider": {request, "--provider q", 1, "", `no provider "q"; it has: p`},
		"unknown dialect":  {request, "--dialect q", 2, "", "deepseek"},
	} {
		t.Run(name, func(t *testing.T) {
			var stdout, stderr bytes.Buffer
			command := gatewayCommand(t, t.TempDir(), files, strings.Fields("convert "+tt.args)...)
			command.Stdin, command.Stdout, command.Stderr = strings.NewReader(tt.stdin), &stdout, &stderr
			_ = command.Run()
			if command.ProcessState.ExitCode() != tt.code || tt.code != 0 && stdout.Len() > 0 ||
				!strings.Contains(stdout.String(), tt.stdout) || !strings.Contains(stderr.String(), tt.stderr) {
				t.Errorf("%v\nstdout: %s\nstderr: %s", command.ProcessState, &stdout, &stderr)
			}
		})
	}
}
