package testenv

import (
	"path/filepath"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// User is an identity of its own, so that the audit log can tell its requests from all others.
type User struct {
	Name       string
	Namespace  string // the kubeconfig's default
	Config     *rest.Config
	Kubeconfig string // its context is named sandbox
}

// User makes a user who may do anything.
func (c *Cluster) User(t testing.TB, namespace string) *User {
	t.Helper()
	return c.newUser(t, namespace, "system:masters")
}

// RestrictedUser makes a user who has no rights beyond discovery until Grant gives some.
func (c *Cluster) RestrictedUser(t testing.TB, namespace string) *User {
	t.Helper()
	return c.newUser(t, namespace)
}

func (c *Cluster) newUser(t testing.TB, namespace string, groups ...string) *User {
	t.Helper()
	name := unique("user")
	config, err := c.sandbox.User(name, groups...)
	check(t, err)
	return &User{Name: name, Namespace: namespace, Config: config, Kubeconfig: writeKubeconfig(t, config, name, namespace)}
}

func writeKubeconfig(t testing.TB, config *rest.Config, user, namespace string) string {
	t.Helper()
	const name = "sandbox"
	path := filepath.Join(t.TempDir(), "kubeconfig")
	credentials := &api.AuthInfo{ClientCertificateData: config.CertData, ClientKeyData: config.KeyData, Token: config.BearerToken}
	check(t, clientcmd.WriteToFile(api.Config{
		CurrentContext: name,
		Contexts:       map[string]*api.Context{name: {Cluster: name, AuthInfo: user, Namespace: namespace}},
		Clusters:       map[string]*api.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*api.AuthInfo{user: credentials},
	}, path))
	return path
}

// Rule allows verbs on one resource. "*" stands for any group, resource or verb.
func Rule(group, resource string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs}
}

// Grant gives user the rules in namespace, or everywhere if that is empty. It returns once they are in effect,
// and revoke returns once they no longer are. As on any cluster, open watches survive a revocation.
func (c *Cluster) Grant(t testing.TB, user *User, namespace string, rules ...rbacv1.PolicyRule) (revoke func()) {
	t.Helper()
	named := metav1.ObjectMeta{Name: unique("grant")}
	// The binding also names a second user who has no other rights. Checking that user shows whether this
	// grant is in effect, even if the real user has the same right from another grant.
	witness := named.Name + "-witness"
	subjects := []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user.Name}, {Kind: rbacv1.UserKind, Name: witness}}
	role := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: named.Name}
	rules = append([]rbacv1.PolicyRule{Rule(witnessGroup, "grants", "get")}, rules...)

	rbac := c.Client.RbacV1()
	_, err := rbac.ClusterRoles().Create(t.Context(), &rbacv1.ClusterRole{ObjectMeta: named, Rules: rules}, metav1.CreateOptions{})
	check(t, err)
	binding := "rolebinding/" + named.Name
	if namespace == "" {
		binding = "cluster" + binding
		_, err = rbac.ClusterRoleBindings().Create(t.Context(),
			&rbacv1.ClusterRoleBinding{ObjectMeta: named, Subjects: subjects, RoleRef: role}, metav1.CreateOptions{})
	} else {
		_, err = rbac.RoleBindings(namespace).Create(t.Context(),
			&rbacv1.RoleBinding{ObjectMeta: named, Subjects: subjects, RoleRef: role}, metav1.CreateOptions{})
	}
	check(t, err)
	Eventually(t, "the grant to take effect", func() bool { return c.granted(t, witness, namespace) })
	return func() {
		t.Helper()
		c.Delete(t, namespace, binding)
		Eventually(t, "the revocation to take effect", func() bool { return !c.granted(t, witness, namespace) })
	}
}

const witnessGroup = "testenv.reconsole.dev"

func (c *Cluster) granted(t testing.TB, witness, namespace string) bool {
	t.Helper()
	review, err := c.Client.AuthorizationV1().SubjectAccessReviews().Create(t.Context(), &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               witness,
			ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: namespace, Group: witnessGroup, Resource: "grants", Verb: "get"},
		},
	}, metav1.CreateOptions{})
	check(t, err)
	return review.Status.Allowed
}
