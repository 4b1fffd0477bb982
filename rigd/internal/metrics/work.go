package metrics

import (
	"time"

	"github.com/rig/rig/rigd/internal/work"
)

// spend is left out after an error, as Agora's gauges are.
func (s Sources) spend(out scrape) {
	runs := out.gauge("rig_jobs_today", "Jobs that started in this UTC day and have been settled.", "entity")
	unpriced := out.gauge("rig_jobs_unpriced_today", "Those of them whose cost is not known.", "entity")
	cost := out.gauge("rig_spend_today_usd", "What the others cost. Absent if there are none.", "entity")
	sums, _ := s.Work.Costs(out.ctx, everyone(), work.Filter{Since: time.Now()}, work.ByEntity)
	for _, sum := range sums {
		if !s.Fleet.Reports(sum.Name) {
			continue
		}
		runs(float64(sum.Runs), sum.Name)
		if unpriced(float64(sum.Unpriced), sum.Name); sum.Unpriced < sum.Runs {
			cost(sum.Cost.Float(), sum.Name)
		}
	}
}

func (s Sources) accounts(out scrape) {
	if !s.Fleet.Steward() {
		return
	}
	accounts, err := s.Work.Accounts(out.ctx, everyone())
	if err != nil {
		return
	}
	held := out.gauge("rig_account_held", "1 from a rate limit or an expired login until a run gets through.", "account")
	runs := out.gauge("rig_account_runs", "Runs under way, across the fleet.", "account")
	waiting := out.gauge("rig_account_waiting", "Entities that wait for one of the account's runs.", "account")
	for _, a := range accounts {
		held(bit(a.Cause != ""), a.Name)
		runs(float64(a.Runs), a.Name)
		waiting(float64(len(a.Line)), a.Name)
	}
}
