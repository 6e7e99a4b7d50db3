"""The webhook at which a mail provider reports a mail that came back."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ViewSet

from backend.examples.accounts import services
from backend.examples.accounts.models import canonical_address
from tickets.http import ApiMixin, Strict


class Bounce(Strict):
    id = serializers.CharField(max_length=200)
    email = serializers.EmailField(max_length=254)

    def validate_email(self, email: str) -> str:
        try:
            return canonical_address(email)
        except ValueError:
            raise serializers.ValidationError("Its domain is not valid.") from None


@extend_schema(exclude=True)
class Bounces(ApiMixin, ViewSet):
    needs = {"*": "tickets.add_event"}

    def create(self, request: Request) -> Response:
        bounce = Bounce(data=request.data)
        bounce.is_valid(raise_exception=True)
        told = services.report_bounce(**bounce.validated_data, by=request.user)
        return Response({"tickets": told}, status=202)
