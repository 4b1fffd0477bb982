package metrics

func (s Sources) alerts(out scrape) {
	if at := s.Alerting.BeatAt(); at != nil {
		out.gauge("rig_heartbeat_last_success_timestamp_seconds", "When the outbound heartbeat was last taken. Absent if never.")(seconds(*at))
	}
	list := s.Alerting.List()
	if list.Sender == "" {
		return
	}
	out.gauge("rig_alerts_firing", "Rig's own alerts, from the host that sends them.")(float64(len(list.Alerts)))
	failing := out.gauge("rig_alert_receiver_failing", "1 if the last delivery to a receiver failed.", "receiver")
	for _, r := range list.Receivers {
		failing(bit(r.Failure != ""), r.Name)
	}
}
