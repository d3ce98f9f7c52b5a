package analysis

// CheckName names a check in a plan, in a history's header and in results.
type CheckName string

// The built-in checks. [Checks] describes each.
const (
	CheckHealth         CheckName = "health"
	CheckExclusion      CheckName = "exclusion"
	CheckConvergence    CheckName = "convergence"
	CheckStarvation     CheckName = "starvation"
	CheckAccuracy       CheckName = "accuracy"
	CheckCompleteness   CheckName = "completeness"
	CheckLinearizable   CheckName = "linearizable"
	CheckForks          CheckName = "forks"
	CheckOvertaking     CheckName = "overtaking"
	CheckLatency        CheckName = "latency"
	CheckServers        CheckName = "servers"
	CheckRegister       CheckName = "register"
	CheckFences         CheckName = "fences"
	CheckInstallation   CheckName = "installation"
	CheckSwap           CheckName = "swap"
	CheckMonitor        CheckName = "monitor"
	CheckPreference     CheckName = "preference"
	CheckMasking        CheckName = "masking"
	CheckLeadership     CheckName = "leadership"
	CheckAvailability   CheckName = "availability"
	CheckResponsiveness CheckName = "responsiveness"
)
