package report

import (
	"slices"
	"strconv"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
)

// Usage prints a table of containers, below their Node if there is one.
func Usage(p *Printer, usage *engine.Usage) {
	row := func(c engine.Consumption) []span {
		return slices.Concat([]span{plain.of(c.Object.String()), plain.of(c.Container)},
			amountCells(c.CPU, c.Measured, text.Millicores), amountCells(c.Memory, c.Measured, text.Bytes))
	}
	rows := mapped(usage.Containers, row)
	if usage.Node != nil {
		rows = slices.Insert(rows, 0, row(*usage.Node))
	}
	p.table("OBJECT CONTAINER CPU REQUEST LIMIT %LIMIT MEMORY REQUEST LIMIT %LIMIT", rows)
}

func amountCells(amount engine.Amount, measured bool, write func(int64) string) []span {
	used, percent := style(when(amount.NearLimit(), string(red))), strconv.Itoa(amount.Percent())+"%"
	cells := []span{used.of(write(amount.Used)), plain.of(write(amount.Request)), plain.of(write(amount.Limit)), used.of(percent)}
	for i, known := range []bool{measured, amount.Request > 0, amount.Limit > 0, measured && amount.Limit > 0} {
		if !known {
			cells[i] = faint.of("-")
		}
	}
	if !measured {
		cells[0] = faint.of("?")
	}
	return cells
}

// UsageJSON is Usage as JSON. CPU is in millicores and memory in bytes. What is not measured or not set is null.
func UsageJSON(p *Printer, usage *engine.Usage) error {
	document := struct {
		Node       *consumptionJSON  `json:"node"`
		Containers []consumptionJSON `json:"containers"`
		Simulated  bool              `json:"simulated"`
		Errors     []*problemJSON    `json:"errors"`
	}{Containers: mapped(usage.Containers, newConsumption), Simulated: usage.Simulated, Errors: mapped(usage.Problems, newProblem)}
	if usage.Node != nil {
		document.Node = new(newConsumption(*usage.Node))
	}
	return printJSON(p, document)
}

type consumptionJSON struct {
	Object    string     `json:"object"`
	Container string     `json:"container,omitempty"`
	CPU       amountJSON `json:"cpu"`
	Memory    amountJSON `json:"memory"`
}

type amountJSON struct {
	Used    *int64 `json:"used"`
	Request *int64 `json:"request"`
	Limit   *int64 `json:"limit"`
}

func newConsumption(c engine.Consumption) consumptionJSON {
	known := func(n int64, is bool) *int64 {
		if is {
			return &n
		}
		return nil
	}
	amount := func(a engine.Amount) amountJSON {
		return amountJSON{known(a.Used, c.Measured), known(a.Request, a.Request > 0), known(a.Limit, a.Limit > 0)}
	}
	return consumptionJSON{c.Object.String(), c.Container, amount(c.CPU), amount(c.Memory)}
}
