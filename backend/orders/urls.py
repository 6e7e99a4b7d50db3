from rest_framework.routers import SimpleRouter

from backend.orders import api

router = SimpleRouter()
router.register("services", api.ServiceViewSet)
router.register("providers", api.ProviderViewSet)
router.register("orders", api.OrderViewSet)

urlpatterns = router.urls
