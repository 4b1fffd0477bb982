package agora_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/store/storetest"
)

// property checks something on a fresh embedded store for each of 20 seeded cases. -rapid.seed and -rapid.checks give others.
func property(t *testing.T, holds func(*rapid.T, *fixture)) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "20"} {
		if option := flag.Lookup(name); option.Value.String() == option.DefValue {
			_ = option.Value.Set(value)
		}
	}
	rapid.Check(t, func(r *rapid.T) { holds(r, newFixture(t, storetest.Embedded(t, schemas()...))) })
}

// booking is a reservation as the test keeps it, in cents.
type booking struct {
	id    string
	cents int
	at    time.Time
	open  bool
}

func TestBudgetsAgreeWithPlainSums(t *testing.T) {
	property(t, func(t *rapid.T, f *fixture) {
		limits := map[string]int{"2006-01-02": 1000, "2006-01": 2500, "": 4000} // by the layout that names a period
		f.ann.Budgets = []configs.Allowance{{Unit: "usd", Limit: 10, Per: "day"}, {Unit: "usd", Limit: 25, Per: "month"}, {Unit: "usd", Limit: 40}}
		f.at("2030-01-29 00:30:00")
		ctx, ann := f.as("ann")
		var books []*booking
		used := func(layout string) (cents int) {
			for _, b := range books {
				if b.at.UTC().Format(layout) == f.now().UTC().Format(layout) {
					cents += b.cents
				}
			}
			return cents
		}
		fits := func(more int) bool {
			return used("2006-01-02")+more <= limits["2006-01-02"] && used("2006-01")+more <= limits["2006-01"] && used("")+more <= limits[""]
		}
		expect := func(want bool, err error) bool {
			if want != (err == nil) {
				t.Fatalf("success should be %v, and the error is %v", want, err)
			}
			return want
		}
		pick := func(t *rapid.T) *booking {
			if len(books) == 0 {
				t.Skip()
			}
			return rapid.SampledFrom(books).Draw(t, "booking")
		}
		amounts := rapid.Map(rapid.IntRange(0, 70), func(n int) int { return 701 - 10*n }) // rapid prefers small numbers
		t.Repeat(map[string]func(*rapid.T){
			"reserve": func(t *rapid.T) {
				cents := amounts.Draw(t, "cents")
				if r, err := f.reserve("ann", float64(cents)/100); expect(fits(cents), err) {
					books = append(books, &booking{r.ID, cents, f.now(), true})
				}
			},
			"settle": func(t *rapid.T) {
				b, cents := pick(t), amounts.Draw(t, "cents")
				today := b.at.UTC().YearDay() == f.now().UTC().YearDay()
				if expect(b.open && (cents <= b.cents || today && fits(cents-b.cents)), got(f.Settle(ctx, ann, b.id, new(float64(cents)/100))).err) {
					b.cents, b.open = cents, false
				}
			},
			"refund": func(t *rapid.T) {
				if b := pick(t); expect(b.open, got(f.Refund(ctx, ann, b.id)).err) {
					b.cents, b.open = 0, false
				}
			},
			"wait": func(t *rapid.T) { f.after(time.Duration(rapid.IntRange(1, 30).Draw(t, "hours")) * time.Hour) },
			"": func(t *rapid.T) {
				if is, want := fmt.Sprint(f.used()), fmt.Sprint([]float64{float64(used("2006-01-02")) / 100, float64(used("2006-01")) / 100, float64(used("")) / 100}); is != want {
					t.Fatalf("%s is used, want %s", is, want)
				}
			},
		})
	})
}

func TestEverySlotFiresByItsRuleHoweverTheHostSleeps(t *testing.T) {
	property(t, func(t *rapid.T, f *fixture) {
		minute, hours := rapid.SampledFrom([]int{0, 1, 30, 59}).Draw(t, "minute"), rapid.IntRange(1, 7).Draw(t, "hours")
		missed := rapid.SampledFrom([]string{"once", "skip", "all"}).Draw(t, "missed")
		f.schedule("2030-01-01 00:00:05", configs.Schedule{Name: "s", Cron: fmt.Sprintf("%d */%d * * *", minute, hours), Missed: missed, Overlap: "allow"})
		clock, want := f.now().UTC().Truncate(time.Minute), []string(nil)
		for _, nap := range rapid.SliceOfN(rapid.SampledFrom([]int{1, 29, 30, 59, 60, 61, 200, 600}), 5, 15).Draw(t, "naps") {
			var due []time.Time
			for range nap {
				if clock = clock.Add(time.Minute); clock.Minute() == minute && clock.Hour()%hours == 0 {
					due = append(due, clock)
				}
			}
			f.Agora = f.another() // nothing may depend on what a host remembers
			for range len(due) + 1 {
				f.at(clock.Add(5 * time.Second).Format(time.DateTime))
			}
			for i, slot := range due {
				if missed == "all" || missed == "once" && i == len(due)-1 || slot.Equal(clock) {
					want = append(want, slot.Format("02T15:04"))
				}
			}
		}
		ctx, ann := f.as("ann")
		if fired, mail := f.fired("s"), got(f.Receive(ctx, ann, agora.Pickup{Inbox: "ann", Limit: 1000})).must(f); !slices.Equal(fired, want) || len(mail) != len(want) {
			t.Fatalf("%v fired, with %d messages; want %v", fired, len(mail), want)
		}
	})
}
