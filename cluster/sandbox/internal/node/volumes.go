package node

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The annotations by which Kubernetes and an external provisioner talk.
const (
	provisionerAnnotation   = "volume.kubernetes.io/storage-provisioner"
	selectedNodeAnnotation  = "volume.kubernetes.io/selected-node"
	provisionedByAnnotation = "pv.kubernetes.io/provisioned-by"
)

func (n *Node) createClasses(ctx context.Context) error {
	isDefault := map[string]string{"storageclass.kubernetes.io/is-default-class": "true"}
	for _, class := range []*storagev1.StorageClass{
		{ObjectMeta: metav1.ObjectMeta{Name: "standard", Annotations: isDefault}, Provisioner: domain, AllowVolumeExpansion: new(true)},
		{ObjectMeta: metav1.ObjectMeta{Name: "fixed-size"}, Provisioner: domain, AllowVolumeExpansion: new(false)},
	} {
		if _, err := n.client.StorageV1().StorageClasses().Create(ctx, class, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	return nil
}

// syncClass wakes the Pods whose claims may have waited for the class.
func (n *Node) syncClass(context.Context, *storagev1.StorageClass) error {
	n.pods.revisit(metav1.NamespaceAll, unscheduled)
	return nil
}

func (n *Node) syncClaim(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	n.pods.revisit(claim.Namespace, unscheduled)
	switch {
	case claim.DeletionTimestamp != nil:
		return nil
	case claim.Spec.VolumeName == "" && claim.Annotations[provisionerAnnotation] != "":
		return n.provision(ctx, claim)
	case claim.Status.Phase == corev1.ClaimBound && claim.Spec.Resources.Requests.Storage().Cmp(*claim.Status.Capacity.Storage()) > 0:
		return n.expand(ctx, claim)
	}
	return nil
}

// provision stands in for every class's provisioner, so that manifests written for a cloud work too.
func (n *Node) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	class, err := n.classOf(ctx, claim)
	if class == nil {
		return err
	}
	name := "pvc-" + string(claim.UID)
	_, err = n.client.CoreV1().PersistentVolumes().Create(ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{provisionedByAnnotation: domain}},
		Spec: corev1.PersistentVolumeSpec{
			Capacity:                      corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()},
			AccessModes:                   claim.Spec.AccessModes,
			VolumeMode:                    claim.Spec.VolumeMode,
			StorageClassName:              class.Name,
			PersistentVolumeReclaimPolicy: *class.ReclaimPolicy,
			PersistentVolumeSource:        corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: domain, VolumeHandle: name}},
			ClaimRef: &corev1.ObjectReference{
				APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID,
			},
		},
	}, metav1.CreateOptions{})
	if err == nil {
		n.events.Event(claim, corev1.EventTypeNormal, "ProvisioningSucceeded", "Successfully provisioned volume "+name)
	}
	return ignoreExisting(err)
}

// classOf returns nil if the claim's class does not exist.
func (n *Node) classOf(ctx context.Context, claim *corev1.PersistentVolumeClaim) (*storagev1.StorageClass, error) {
	name := claim.Annotations[corev1.BetaStorageClassAnnotation]
	if claim.Spec.StorageClassName != nil {
		name = *claim.Spec.StorageClassName
	}
	if name == "" {
		return nil, nil
	}
	class, err := n.client.StorageV1().StorageClasses().Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return class, nil
}

// expand grows the volume and leaves its file system for the next mount, as a driver without online expansion does.
func (n *Node) expand(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	volumes := n.client.CoreV1().PersistentVolumes()
	volume, err := volumes.Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if wanted := claim.Spec.Resources.Requests.Storage(); wanted.Cmp(*volume.Spec.Capacity.Storage()) > 0 {
		volume.Spec.Capacity[corev1.ResourceStorage] = *wanted
		if _, err := volumes.Update(ctx, volume, metav1.UpdateOptions{}); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(claim.Status.Conditions, isResizePending) {
		return nil
	}
	claim.Status.Conditions = append(claim.Status.Conditions, corev1.PersistentVolumeClaimCondition{
		Type: corev1.PersistentVolumeClaimFileSystemResizePending, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now(),
		Message: "Waiting for user to (re-)start a pod to finish file system resize of volume on node.",
	})
	return n.reportClaim(ctx, claim, "FileSystemResizeRequired", "Require file system resize of volume on node")
}

func isResizePending(condition corev1.PersistentVolumeClaimCondition) bool {
	return condition.Type == corev1.PersistentVolumeClaimFileSystemResizePending
}

func (n *Node) reportClaim(ctx context.Context, claim *corev1.PersistentVolumeClaim, reason, message string) error {
	_, err := n.client.CoreV1().PersistentVolumeClaims(claim.Namespace).UpdateStatus(ctx, claim, metav1.UpdateOptions{})
	if err == nil {
		n.events.Event(claim, corev1.EventTypeNormal, reason, message)
	}
	return err
}

// mount finishes the expansions that wait for a starting Pod. It reads past the cache, since it gets one chance.
func (n *Node) mount(ctx context.Context, pod *corev1.Pod) error {
	for _, name := range claimNames(pod) {
		claim, err := n.client.CoreV1().PersistentVolumeClaims(pod.Namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(claim.Status.Conditions, isResizePending) {
			continue
		}
		volume, err := n.client.CoreV1().PersistentVolumes().Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{})
		if err != nil {
			return err
		}
		claim.Status.Capacity = volume.Spec.Capacity
		claim.Status.Conditions = slices.DeleteFunc(claim.Status.Conditions, isResizePending)
		if err := n.reportClaim(ctx, claim, "FileSystemResizeSuccessful", "Resized the file system of volume "+volume.Name); err != nil {
			return err
		}
	}
	return nil
}

// awaitClaims says why the Pod's claims keep it from being scheduled, if they do.
func (n *Node) awaitClaims(ctx context.Context, pod *corev1.Pod) (obstacle string, err error) {
	for _, name := range claimNames(pod) {
		claim, found := n.claims.get(pod.Namespace + "/" + name)
		switch {
		case !found:
			return fmt.Sprintf("persistentvolumeclaim %q not found", name), nil
		case claim.DeletionTimestamp != nil:
			return fmt.Sprintf("persistentvolumeclaim %q is being deleted", name), nil
		case claim.Status.Phase != corev1.ClaimBound:
			return "pod has unbound immediate PersistentVolumeClaims", n.selectNode(ctx, claim)
		}
	}
	return "", nil
}

// selectNode lets a claim that waits for its first consumer be provisioned.
func (n *Node) selectNode(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	class, err := n.classOf(ctx, claim)
	if class == nil || *class.VolumeBindingMode != storagev1.VolumeBindingWaitForFirstConsumer || claim.Annotations[selectedNodeAnnotation] != "" {
		return err
	}
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, selectedNodeAnnotation, nodeName)
	_, err = n.client.CoreV1().PersistentVolumeClaims(claim.Namespace).Update(ctx, claim, metav1.UpdateOptions{})
	return err
}

func claimNames(pod *corev1.Pod) []string {
	var names []string
	for _, volume := range pod.Spec.Volumes {
		switch {
		case volume.PersistentVolumeClaim != nil:
			names = append(names, volume.PersistentVolumeClaim.ClaimName)
		case volume.Ephemeral != nil:
			names = append(names, pod.Name+"-"+volume.Name)
		}
	}
	return names
}

func (n *Node) reclaim(ctx context.Context, volume *corev1.PersistentVolume) error {
	if volume.Status.Phase != corev1.VolumeReleased || volume.Annotations[provisionedByAnnotation] != domain ||
		volume.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete || volume.DeletionTimestamp != nil {
		return nil
	}
	return n.client.CoreV1().PersistentVolumes().Delete(ctx, volume.Name, *metav1.NewRVDeletionPrecondition(volume.ResourceVersion))
}
