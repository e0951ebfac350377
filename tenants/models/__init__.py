from tenants.models.audit import AuditEntry
from tenants.models.costs import Bill, BillingAccount, ClosedMonth, MeteredUsage, Observation, PriceList
from tenants.models.database import KnownDatabase
from tenants.models.expiry import Expiry
from tenants.models.groups import ProviderGroup, Team, TeamMember
from tenants.models.namespace import Namespace
from tenants.models.notice import Notice, Reported
from tenants.models.offboarding import Offboarding
from tenants.models.operation import Lookup, Operation
from tenants.models.plan import Plan
from tenants.models.quota_request import QuotaRequest
from tenants.models.refresh_token import RefreshToken
from tenants.models.refusal import Refusal
from tenants.models.scheduling_profile import SchedulingProfile
from tenants.models.tenant import CreatorGrant, Grant, Revision, Tenant
from tenants.models.token import ApiToken
from tenants.models.usage import Capacity, UsageSample
from tenants.models.user import User
