package timeline

import (
	"fmt"
	"testing"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/record"
)

func TestEventsKeepTheFailuresThatAHistoryForgets(t *testing.T) {
	second := func(n int64) time.Time { return time.Unix(n, 0) }
	history := []record.Entry{{Revision: "a", By: "ada", Time: second(1), Result: "Succeeded"}, {Revision: "c", By: "bob", Time: second(5), Result: "Failed"}}
	var got []string
	for _, entry := range withFailures(history, []api.Event{
		{Time: second(2), Reason: "OperationStarted", Message: "Initiated automated sync to 'b'"},
		{Time: second(3), Reason: "OperationCompleted", Message: "Sync operation to b failed: Operation terminated"},
		{Time: second(6), Reason: "OperationCompleted", Message: "Sync operation to c failed: broke"},
	}) {
		got = append(got, entry.Revision+" "+entry.By+" "+entry.Result)
	}
	if want := "[a ada Succeeded b auto-sync Failed c bob Failed]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}
