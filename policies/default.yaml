# Fails when a change harms a workload. Every other policy builds on this one.
failOn: warning
pendingGrace: 10m
severity:
  unschedulable: error
  stranded: error
  evicted: error
  node-loss: warning
  zone-loss: warning
  spot-loss: warning
  rollout-blocked: warning
  drain-blocked: warning
  scale-blocked: warning
  preempts: warning
  priority-inverted: warning
  narrowed: warning
  widened: warning
  selector-dead: warning
  concentrated: warning
  shifted: warning
  drift: note
  no-room: note
  misplaced: note
  expectation: error
  unverified: note
  scheduler-diverges: warning
