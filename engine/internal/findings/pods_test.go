package findings

import (
	"testing"
	"time"
)

func TestCrashes(t *testing.T) {
	between := func(restarts, started string) item {
		return pod("web-1", "ready: true, restartCount: "+restarts+", state: {running: {startedAt: "+started+"}}, "+crashed).but(`"False"`, `"True"`)
	}
	oom := crashingPod("web-1").but("exitCode: 1, reason: Error", "exitCode: 137, reason: OOMKilled")
	initFails := pod("web-1", "state: {waiting: {reason: PodInitializing}}").but("restartPolicy: Always", "restartPolicy: Always, initContainers: [{name: migrate}]",
		"phase: Running", "initContainerStatuses: [{name: migrate, restartCount: 2, state: {waiting: {reason: CrashLoopBackOff}}, "+crashed+"}]")
	set := workload("StatefulSet.apps", "db", 1)
	down := only("crash-loop down [shop] " + front)
	check(t, []row{
		{name: "many Pods and their empty Service are one finding", items: shop(crashingPod("web-1"), crashingPod("web-2")), want: down, since: 5 * time.Minute,
			says: []string{"its container main exits with status 1", "log of web-1/main, previous true", "has 0 working Pods, and asks for 2"}},
		{name: "one of two", items: shop(crashingPod("web-1"), readyPod("web-2")), want: only("crash-loop reduced [shop] " + front)},
		{name: "only the new Pod of a rollout", items: shop(readyPod("web-1"), readyPod("web-2"), crashingPod("web-3")), want: only("crash-loop blocked [shop] " + front)},
		{name: "it goes on while the container runs between crashes", items: shop(between("4", "<1s>")), want: down, again: 33 * time.Second},
		{name: "and in the moment after it has ended", items: shop(pod("web-1", "restartCount: 1, "+crashed).but("lastState", "state")), want: down, says: only("previous false")},
		{name: "it ends once a run has lasted", items: shop(between("4", "<50s>"), readyPod("web-2"))},
		{name: "one crash is no loop", items: shop(between("1", "<1s>"), readyPod("web-2"))},
		{name: "nor is a restart after a long run", items: shop(between("4", "<1s>").but("<62s>", "<9h>"), readyPod("web-2"))},
		{name: "a server that exits with 0", items: shop(crashingPod("web-1").but("exitCode: 1", "exitCode: 0")), want: down, says: only("status 0")},
		{name: "killed by its probe", want: down, says: only("Liveness probe failed: 500"),
			items: shop(crashingPod("web-1").but("exitCode: 1", "exitCode: 137"), event("Pod", "web-1", "Unhealthy", "Liveness probe failed: 500"))},
		{name: "an init container", items: shop(initFails), want: down, says: []string{"init container migrate exits", "log of web-1/migrate"}},
		{name: "an init container that has succeeded in the end", items: shop(initFails.young("<9s>").but("waiting: {reason: CrashLoopBackOff}", "terminated: {exitCode: 0}"))},
		{name: "a container that cannot be made", items: shop(waitingPod("web-1", "CreateContainerConfigError", "container has runAsNonRoot")), want: down, says: only("runAsNonRoot")},
		{name: "out of memory", items: shop(oom), want: only("out-of-memory down [shop] " + front), says: []string{"its limit of 1Gi", "Raise the limit to 2Gi api.OutOfMemory"}},
		{name: "out of memory without a limit", items: shop(oom.but("memory: 1Gi", "")), want: only("out-of-memory down [shop] " + front), says: only("has no limit")},
		{name: "a slow leak", want: only("out-of-memory reduced [shop] " + front), again: 9 * time.Minute,
			items: shop(between("3", "<59s>").but("<62s>", "<20m>", "reason: Error", "reason: OOMKilled"), readyPod("web-2"))},
		{name: "an image", want: only("image-pull down [shop] " + front), says: []string{"the image web:1", "Failed to pull image: denied"},
			items: shop(waitingPod("web-1", "ImagePullBackOff", "Back-off"), event("Pod", "web-1", "Failed", "Error: ImagePullBackOff"), event("Pod", "web-1", "Failed", "Failed to pull image: denied"))},
		{name: "the app of the Ingress suffers too", want: only("crash-loop down [shop edge] " + front),
			items: []item{ingress("web", "web").of("edge"), service("web", "app: web"), deployment("web", 1), crashingPod("web-1")}},
		{name: "an operator's Pods", want: only("crash-loop down [shop] Postgres/main StatefulSet/db"),
			items: []item{{kind: "Postgres.example.com", name: "main", app: "shop"}, set.of("").with(controlledBy("Postgres.example.com", "main")), crashingPod("db-0").under(set.kind, "db")}},
		{name: "a StatefulSet whose template has been mended", want: only("crash-loop down [shop] StatefulSet/db"), says: only("Delete db-0 api.DeletePod"),
			items: []item{set.but("status: {}", "status: {updateRevision: new}"), crashingPod("db-0").under(set.kind, "db")}},
		{name: "a Pod without a controller", want: only("crash-loop down [none] Pod/tool-1"), items: []item{crashingPod("tool-1").but(`"controller":true`, `"controller":false`).of("none")}},
		{name: "the Pods of an app that was not asked about", items: shop(readyPod("web-1"), readyPod("web-2"), deployment("other", 1).of(""), crashingPod("other-1"))},
	})
}

func TestJobs(t *testing.T) {
	job := workload("Job.batch", "report-1", 1)
	ofJob := func(i item) item {
		return i.under(job.kind, job.name).but("restartPolicy: Always", "restartPolicy: OnFailure")
	}
	check(t, []row{
		{name: "one that retries", items: []item{job, ofJob(crashingPod("report-1-a"))}},
		{name: "one that has finished", items: []item{job, ofJob(crashingPod("report-1-a")).but("phase: Running", "phase: Failed")}},
		{name: "one that runs for hours", items: []item{job, ofJob(pod("report-1-a", running))}},
		{name: "a CronJob that cannot pull its image", want: only("image-pull blocked [shop] CronJob/report"), items: []item{
			{kind: "CronJob.batch", name: "report", app: "shop"}, job.of("").with(controlledBy("CronJob.batch", "report")), ofJob(waitingPod("report-1-a", "ErrImagePull", "")),
			job.of("").with(controlledBy("CronJob.batch", "report")).named("report-2"), waitingPod("report-2-a", "ErrImagePull", "").under(job.kind, "report-2"),
		}},
	})
}

func TestReferences(t *testing.T) {
	noSecret := func(name string) item { return waitingPod(name, "CreateContainerConfigError", `secret "db" not found`) }
	mounts := func(i item, volume string) item {
		return i.but("containers: [{name: main, image", "volumes: [{name: v, "+volume+"}], containers: [{name: main, volumeMounts: [{name: v}], image")
	}
	mounting := mounts(waitingPod("web-1", "ContainerCreating", ""), "configMap: {name: settings}")
	notFound := event("Pod", "web-1", "FailedMount", `MountVolume.SetUp failed for volume "v" : configmap "settings" not found`)
	claiming := mounts(pendingPod("web-1", "0/3 nodes are available: pod has unbound immediate PersistentVolumeClaims."), "persistentVolumeClaim: {claimName: data}")
	claim := item{kind: "PersistentVolumeClaim", name: "data", body: "spec: {storageClassName: fast}"}
	settings := item{kind: "ConfigMap", name: "settings"}
	healthy := []item{readyPod("web-1"), settings.of("shop").gone()}
	check(t, []row{
		{name: "one Secret that stops three apps", want: only("missing-reference down [shop b c] " + front + " Secret/db"), forbidden: only("Secret"),
			items: shop(noSecret("web-1"), deployment("x", 1).of("b"), noSecret("x-1"), deployment("z", 1).of("c"), noSecret("z-1")), says: []string{"Secret/db does not exist", "Pod/z-1 of Deployment/z"}},
		{name: "a Secret that has come since", items: shop(noSecret("web-1"), item{kind: "Secret", name: "db"})},
		{name: "a Secret that a sync is about to make", items: shop(noSecret("web-1"), item{kind: "Secret", name: "db"}.of("syncing").gone())},
		{name: "a Pod that is a second old", items: shop(noSecret("web-1").young("<1s>")), again: 2 * time.Second},
		{name: "a key", want: only("missing-reference down [shop] " + front + " Secret/db"), says: only("Secret/db has no key url"),
			items: shop(waitingPod("web-1", "CreateContainerConfigError", "couldn't find key url in Secret shop/db"), item{kind: "Secret", name: "db"})},
		{name: "a mounted ConfigMap", items: shop(mounting, notFound), want: only("missing-reference down [shop] " + front + " ConfigMap/settings")},
		{name: "an old Event while the image is pulled", items: shop(mounting, notFound, settings)},
		{name: "a mounted key", want: only("missing-reference down [shop] " + front + " ConfigMap/settings"), says: only("has no key app.conf"),
			items: shop(mounting, settings, event("Pod", "web-1", "FailedMount", `MountVolume.SetUp failed for volume "v" : configmap references non-existent config key: app.conf`))},
		{name: "Events that may not be read", items: shop(mounting, notFound), forbidden: only("Event"), unchecked: only("Event")},
		{name: "a claim", items: shop(claiming), want: only("missing-reference down [shop] " + front + " PersistentVolumeClaim/data")},
		{name: "a claim that is being provisioned", items: shop(claiming.young("<40s>"), claim), again: 80 * time.Second},
		{name: "a claim that stays unbound", items: shop(claiming, claim), want: only("unschedulable down [shop] " + front), says: only("PersistentVolumeClaim/data: is not bound")},
		{name: "a StorageClass", want: only("missing-reference down [shop] " + front + " StorageClass/fast"),
			items: shop(claiming, claim, event(claim.kind, "data", "ProvisioningFailed", `storageclass.storage.k8s.io "fast" not found`))},
		{name: "a ServiceAccount", want: only("missing-reference down [shop] Deployment/web ServiceAccount/robot"),
			items: []item{refusing(`pods "web-abc-" is forbidden: error looking up service account shop/robot: serviceaccount "robot" not found`)}},
		{name: "a ConfigMap deleted from under running Pods", want: only("missing-reference blocked [shop] Deployment/web ConfigMap/settings"),
			items: append(healthy, mounts(deployment("web", 1), "configMap: {name: settings}"))},
		{name: "an optional one", items: append(healthy, mounts(deployment("web", 1), "configMap: {name: settings, optional: true}"))},
	})
}

func TestNodes(t *testing.T) {
	lost := node("n1", `{type: Ready, status: Unknown, message: Kubelet stopped posting node status., lastTransitionTime: <4m>}`)
	well := node("n2", `{type: Ready, status: "True"}`)
	full := node("n1", `{type: Ready, status: "True"}, {type: DiskPressure, status: "True"}`)
	abandoned := func(name string) item { return pod(name, "ready: true, "+running) }
	evicted := pod("web-1", "").but("phase: Running", "phase: Failed, reason: Evicted, message: low on disk")
	noRoom := pendingPod("web-2", "0/2 nodes are available: 2 Insufficient cpu. preemption: not helpful")
	agent := []item{workload("DaemonSet.apps", "agent", 1), abandoned("agent-a").under("DaemonSet.apps", "agent").young("<60s>")}
	onNode := only("node down [shop] " + front + " Node/n1")
	check(t, []row{
		{name: "one finding with all apps behind it", want: only("node down [shop b] " + front + " Node/n1"), since: 4 * time.Minute, says: []string{"Kubelet stopped", "Deployment/x has 1 working Pod"},
			items: shop(lost, abandoned("web-1"), crashingPod("web-2"), deployment("x", 2).of("b"), abandoned("x-1"), readyPod("x-2").but("n1", "n2"))},
		{name: "its Pods are deleted, and the new ones find no room", items: shop(lost, well, abandoned("web-1").with("deletionTimestamp: <1s>"), noRoom), want: onNode, says: only("Insufficient cpu")},
		{name: "no Node is well", items: shop(lost, noRoom), want: onNode},
		{name: "a bad Node with no Pod of an app", items: shop(lost, readyPod("web-1").but("n1", "n2"), readyPod("web-2").but("n1", "n2"))},
		{name: "evictions under pressure", items: shop(full, evicted), want: onNode, says: []string{"reports DiskPressure", "low on disk"}},
		{name: "an old eviction", items: shop(full, evicted, readyPod("web-2"), readyPod("web-3"))},
		{name: "a crash on a Node under pressure", items: shop(full, crashingPod("web-1")), want: only("crash-loop down [shop] " + front)},
		{name: "a DaemonSet's Pod on a lost Node", items: append(agent, lost), want: only("node down [shop] DaemonSet/agent Node/n1")},
		{name: "on a Node that is being removed", items: append(agent, lost.but("spec: {}", "spec: {taints: [{key: ToBeDeletedByClusterAutoscaler}]}"))},
		{name: "for an hour on a cordoned Node", items: []item{agent[0], agent[1].but("<60s>", "<1h>"), lost.but("spec: {}", "spec: {unschedulable: true}")}},
		{name: "on a Node that is joining", items: append(agent, node("n1", `{type: Ready, status: "False", lastTransitionTime: <70s>}`).with("creationTimestamp: <70s>"))},
		{name: "Nodes that may not be read", items: shop(abandoned("web-1"), readyPod("web-2")), forbidden: only("Node"), unchecked: only("Node")},
		{name: "unschedulable", items: shop(well, noRoom), want: only("unschedulable down [shop] " + front), says: only("gets no Node: 0/2 nodes are available: 2 Insufficient cpu\n")},
		{name: "not yet", items: shop(well, noRoom.young("<5s>")), again: 10 * time.Second},
		{name: "a Node is on its way", items: shop(well, noRoom.young("<5m>"), event("Pod", "web-2", "TriggeredScaleUp", "pod triggered scale-up")), again: 5 * time.Minute},
	})
}

func withStatus(i item, status string) item { return i.but("status: {}", "status: {"+status+"}") }

func refusing(message string) item {
	return withStatus(deployment("web", 2), `conditions: [{type: ReplicaFailure, status: "True", lastTransitionTime: <1m>, message: '`+message+`'}]`)
}

func TestRollouts(t *testing.T) {
	overdue := withStatus(deployment("web", 1), `conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]`)
	quota := refusing(`pods "web-abc-x" is forbidden: exceeded quota: small`)
	unready := func(name, age string) item { return pod(name, "state: {running: {startedAt: "+age+"}}").young(age) }
	set := withStatus(workload("StatefulSet.apps", "db", 2), "replicas: 2, updatedReplicas: 1")
	ofSet := []item{readyPod("db-0").under(set.kind, "db"), unready("db-1", "<11m>").under(set.kind, "db")}
	creating, attached := waitingPod("web-1", "ContainerCreating", ""), event("Pod", "web-1", "FailedAttachVolume", "Multi-Attach error")
	empty := only("no-endpoints down [shop] " + front)
	check(t, []row{
		{name: "in progress", items: shop(readyPod("web-1"), readyPod("web-2").with("deletionTimestamp: <0s>"), unready("web-3", "<8m>"))},
		{name: "Pods that are just starting", items: shop(unready("web-1", "<40s>"), waitingPod("web-2", "ContainerCreating", "").young("<40s>")), again: 80 * time.Second},
		{name: "Pods that never get ready", items: shop(unready("web-1", "<3m>"), event("Pod", "web-1", "Unhealthy", "Readiness probe failed: 404")), want: empty, says: only("failed: 404")},
		{name: "a slow start that the probes allow for", items: shop(unready("web-1", "<3m>").but("image:", "startupProbe: {periodSeconds: 10, failureThreshold: 30}, image:"))},
		{name: "Pods that were ready", items: shop(pod("web-1", running).but("<5m>", "<11s>")), want: empty, since: 11 * time.Second},
		{name: "a volume that is attached elsewhere", items: shop(creating, attached), want: only("rollout-stalled down [shop] " + front), says: only("Multi-Attach")},
		{name: "a large image after that has passed", items: shop(creating, attached, event("Pod", "web-1", "Pulling", "Pulling image"))},
		{name: "a standby that is unready on purpose", items: shop(readyPod("web-1"), unready("web-2", "<9h>"))},
		{name: "past its deadline", items: []item{overdue, readyPod("web-1"), unready("web-2", "<11m>")}, want: only("rollout-stalled blocked [shop] Deployment/web"), says: only("Pod/web-2: its container main runs")},
		{name: "a deeper cause explains it", items: []item{overdue, crashingPod("web-1")}, want: only("crash-loop down [shop] Deployment/web")},
		{name: "a new spec has not been seen yet", items: []item{overdue.with("generation: 2"), readyPod("web-1")}},
		{name: "a quota", items: []item{quota, readyPod("web-1")}, want: only("rollout-stalled reduced [shop] Deployment/web"), says: only("cannot create its Pods: exceeded quota: small")},
		{name: "a quota that only slows it", items: []item{quota.but("conditions: [", "replicas: 2, updatedReplicas: 1, conditions: [{type: Progressing, lastUpdateTime: <9s>}, "), readyPod("web-1")}},
		{name: "a StatefulSet has no deadline of its own", items: append(ofSet, set), want: only("rollout-stalled reduced [shop] StatefulSet/db"), says: only("at 1 of 2 Pods")},
		{name: "one that waits for deletions", items: append(ofSet, set.but("template:", "updateStrategy: {type: OnDelete}, template:"))},
	})
}
