package plan

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/dining-chaos/chaos/analysis/names"
)

// Exec is the System of a plan that has a Program.
const Exec = "exec"

// Server is a process that the harness starts, waits for, faults and stops.
// Its commands may hold the placeholders {name}, {dir}, {port}, {peer-port}
// and {peer:NAME}.
type Server struct {
	Name    string
	Command []string
	// Setup, if given, fills the empty data folder before Command first runs on it.
	Setup []string
	// Workdir is the folder in which both run. It is the current one if empty.
	Workdir string
}

// SetProgram makes the plan one of a user's program, run in the current folder.
func (p *Plan) SetProgram(words []string) {
	p.System, p.Program, p.Workdir = Exec, words, ""
	p.forgetLine("system")
	p.forgetLine("program")
}

// BlameProgram is Blame for the program, which no flag gives.
func (p Plan) BlameProgram(err error) error { return p.blameLine("program", err) }

// BlameServer is Blame for the server at that place in the list.
func (p Plan) BlameServer(index int, err error) error { return p.blameLine(serverKey(index), err) }

func serverKey(index int) string { return fmt.Sprint("server ", index) }

func (p *Plan) readProgram(node ast.Node) (err error) {
	p.System = cmp.Or(p.System, Exec)
	p.Program, err = readCommand(node)
	return err
}

func (p *Plan) readWorkdir(node ast.Node) (err error) {
	p.Workdir, err = scalar(node)
	return err
}

func (p *Plan) readServers(node ast.Node) error {
	return eachItem(node, func(item ast.Node) error {
		s, err := readServer(item)
		p.lines[serverKey(len(p.Servers))] = lineOf(item)
		p.Servers = append(p.Servers, s)
		return err
	})
}

func readServer(node ast.Node) (s Server, err error) {
	err = eachKey(node, func(key string, node ast.Node) (err error) {
		switch key {
		case "name":
			s.Name, err = scalar(node)
		case "command":
			s.Command, err = readCommand(node)
		case "setup":
			s.Setup, err = readCommand(node)
		case "workdir":
			s.Workdir, err = scalar(node)
		default:
			err = names.Unknown("key of a server", key, []string{"name", "command", "setup", "workdir"})
		}
		return err
	})
	if err == nil && (s.Name == "" || s.Command == nil) {
		err = errors.New("a server needs `name` and `command`")
	}
	return s, err
}

// readCommand takes a list of words, or a line that every shell would split at its spaces.
func readCommand(node ast.Node) (words []string, err error) {
	if _, isList := node.(*ast.SequenceNode); isList {
		err = eachItem(node, func(item ast.Node) error {
			word, err := readWord(item)
			words = append(words, word)
			return err
		})
	} else {
		var line string
		if line, err = scalar(node); strings.ContainsAny(line, "\"'\\$`|&;<>*?~") {
			err = errors.New("no shell reads this line; write it as a list of words, such as [sh, -c, \"...\"]")
		}
		words = strings.Fields(line)
	}
	if err == nil && (len(words) == 0 || words[0] == "") {
		err = errors.New("the command is empty")
	}
	return words, err
}

// readWord also takes a placeholder without quotes, which is a mapping to YAML.
func readWord(node ast.Node) (string, error) {
	m, isMapping := node.(*ast.MappingNode)
	if !isMapping {
		return scalar(node)
	}
	if m.IsFlowStyle && len(m.Values) == 1 && m.Values[0].Value.Type() == ast.NullType {
		name, err := scalar(m.Values[0].Key)
		return "{" + name + "}", err
	}
	return "", errors.New("put quotes around a word that holds a colon or braces")
}

// placeCommands settles where the commands of a plan in that folder run.
func (p *Plan) placeCommands(folder string) {
	if p.Program != nil {
		p.Workdir = cmp.Or(p.Workdir, homeOf(p.Program, folder))
	}
	for i, s := range p.Servers {
		p.Servers[i].Workdir = cmp.Or(s.Workdir, homeOf(slices.Concat(s.Command, s.Setup), folder))
	}
}

// homeOf is the plan's folder, unless the files that a command names are only in the current one.
func homeOf(words []string, folder string) string {
	namesFileIn := func(dir string) bool {
		return slices.ContainsFunc(words, func(word string) bool {
			info, err := os.Stat(filepath.Join(dir, word))
			return err == nil && !info.IsDir() && !filepath.IsAbs(word)
		})
	}
	if !namesFileIn(folder) && namesFileIn(".") {
		return "."
	}
	return folder
}

// A saved plan always has its folders, since it is saved somewhere else.
func (p Plan) writeProgram(out *strings.Builder) {
	if p.Program != nil {
		fmt.Fprintf(out, "program: %s\n", quoteAll(p.Program))
	}
}

func (p Plan) writeWorkdir(out *strings.Builder) {
	if p.Program != nil {
		fmt.Fprintf(out, "workdir: %s\n", quote(cmp.Or(p.Workdir, ".")))
	}
}

func (p Plan) writeServers(out *strings.Builder) {
	writeList(out, "servers", p.Servers, func(s Server) string {
		lines := []string{"name: " + quote(s.Name), "command: " + quoteAll(s.Command)}
		if s.Setup != nil {
			lines = append(lines, "setup: "+quoteAll(s.Setup))
		}
		return strings.Join(append(lines, "workdir: "+quote(cmp.Or(s.Workdir, "."))), "\n    ")
	})
}
